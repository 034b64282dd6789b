import { array, date, number, object, ref, string } from "yup";
import { captureError, createOrders } from "../helpers.js";

const orders = array(object({ id: number().integer().required(), customer: string().trim().required(), total: number().min(0) }));
const booking = object({
  email: string().email().required(),
  start: date().required(),
  end: date().min(ref("start")),
  guests: number().default(1),
});

export default async () => ({
  orders: (await orders.validate(createOrders(100))).slice(-2),
  cast: await booking.validate({ email: "a@example.com", start: "2024-03-01T10:00:00+02:00", end: "March 5, 2024" }),
  error: await captureError(
    () => booking.validate({ email: "a@", start: "2024-03-02", end: "2024-03-01", guests: "x" }, { abortEarly: false }),
    "errors",
  ),
});
