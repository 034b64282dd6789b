import { Intl as TemporalIntl, toTemporalInstant } from "temporal-polyfill/full/implementation";

export { Temporal } from "temporal-polyfill/full/implementation";

/** The parts of `Date` and `Intl` that accept or return Temporal objects. */
export default { toTemporalInstant, DateTimeFormat: TemporalIntl.DateTimeFormat };
