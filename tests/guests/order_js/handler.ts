import type { Job } from "wasmill";
import { z } from "zod";

const Order = z.object({
  id: z.uuid(),
  customer: z.object({ name: z.string().min(1), email: z.email() }),
  items: z.array(z.object({ sku: z.string().regex(/^[A-Z]+-\d+$/), title: z.string(), quantity: z.int().positive(), price: z.number() })),
});

export default function total(job: Job): number {
  return Order.parse(job.args).items.reduce((sum, item) => sum + item.quantity * item.price, 0);
}
