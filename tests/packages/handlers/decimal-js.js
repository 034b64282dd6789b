import Decimal from "decimal.js";
import { captureError, createOrders } from "../helpers.js";

const Money = Decimal.clone({ precision: 40, rounding: Decimal.ROUND_HALF_EVEN });

export default async () => ({
  sum: Money.sum(...createOrders(500).map(({ total }) => new Money(total).times("1.19").toDecimalPlaces(2))),
  interest: new Money("0.035").dividedBy(12).plus(1).pow(360).times(250000).toFixed(2),
  functions: [Money.sqrt(2), Money.ln(10), Money.exp("1.5"), new Money("0.375").toFraction()],
  error: await captureError(() => new Money("1,5")),
});
