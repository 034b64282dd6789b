import { z } from "zod";
import { createOrders } from "../helpers.js";

const Order = z.object({ id: z.int().positive(), customer: z.string().min(1), total: z.number().nonnegative() });
const Account = z.strictObject({
  email: z.email(),
  site: z.url(),
  created: z.coerce.date(),
  avatar: z.base64().optional(),
  payment: z.discriminatedUnion("type", [
    z.object({ type: z.literal("card"), digits: z.string().length(4) }),
    z.object({ type: z.literal("cash") }),
  ]),
  tags: z.string().transform((text) => text.split(",")),
});

export default async () => ({
  orders: z.array(Order).parse(createOrders(500)).slice(-2),
  account: Account.parse({
    email: "a@example.com",
    site: "https://bücher.example/a",
    created: "2024-03-01",
    payment: { type: "cash" },
    tags: "a,b",
  }),
  issues: z.prettifyError(
    Account.safeParse({ email: "a@", site: "a b", created: "x", avatar: "*", payment: { type: "x" }, extra: 1 }).error,
  ),
  asyncRefinement: (
    await z
      .string()
      .refine(async (text) => text === "a", "expected a")
      .safeParseAsync("b")
  ).error.issues,
  jsonSchema: z.toJSONSchema(Order),
});
