import * as v from "valibot";
import { createOrders } from "../helpers.js";

const Order = v.object({ id: v.pipe(v.number(), v.integer()), customer: v.pipe(v.string(), v.trim(), v.toUpperCase()), total: v.number() });
const Profile = v.object({
  email: v.pipe(v.string(), v.email()),
  site: v.pipe(v.string(), v.url()),
  icon: v.pipe(v.string(), v.emoji(), v.maxGraphemes(1), v.maxBytes(32)),
});

export default async () => ({
  orders: v.parse(v.array(Order), createOrders(500)).slice(-4),
  profile: v.parse(Profile, { email: "a@example.com", site: "https://example.com", icon: "👩‍👩‍👧" }),
  issues: v.flatten(v.safeParse(Profile, { email: "a@", site: "a b", icon: "ab" }).issues),
});
