import Ajv from "ajv";
import { captureError, createOrders } from "../helpers.js";

const ajv = new Ajv({ allErrors: true, coerceTypes: true, useDefaults: true });
ajv.addSchema({
  $id: "https://example.com/order.json",
  type: "object",
  required: ["id", "customer"],
  properties: {
    id: { type: "integer", minimum: 1 },
    customer: { type: "string", pattern: "^\\p{L}" },
    state: { enum: ["new"], default: "new" },
  },
});
const validate = ajv.compile({ type: "array", items: { $ref: "https://example.com/order.json" } });

export default async () => {
  const coercedOrders = [{ id: "7", customer: "Zoë" }];
  return {
    valid: validate(createOrders(500)),
    coercion: [validate(coercedOrders), coercedOrders],
    errors: [validate([{ id: 0, customer: "1" }, { state: "old" }]), validate.errors],
    schemaError: await captureError(() => ajv.compile({ type: "text" })),
  };
};
