// The engine replaces JSON.parse and JSON.stringify, so this compares them on special and on generated values.

const attempt = (action) => {
  try {
    return String(action());
  } catch (error) {
    return error.name;
  }
};

/** Postgres would reorder keys and reject some characters, so each result is sent as escaped text. */
const escapeText = (text) => text.replace(/[^ -~]/g, (character) => `<${character.charCodeAt(0)}>`);
const describeValue = (value) => JSON.stringify(value, (_, item) => (Object.is(item, -0) || item === Infinity ? `${1 / item}` : item));

function createGenerator(seed) {
  const next = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const characters = ["a", "1", "é", "Ã©", "€", "😀", "\ud83d", '"', "\\", "\n", "\0", "\x7f", "\u2028", "/"];
  const createText = () => Array.from({ length: next(4) }, () => characters[next(characters.length)]).join("");
  const createValue = (depth) =>
    [
      () => [null, true, false, undefined, NaN, -0][next(6)],
      () => (next(2e9) - 1e9),
      () => Number(`${next(2e9)}${next(2e9)}e${next(620) - 330}`),
      createText,
      () => Array.from({ length: next(4) }, () => createValue(depth + 1)),
      () => Object.fromEntries(Array.from({ length: next(depth ? 4 : 50) }, () => [createText(), createValue(depth + 1)])),
    ][next(depth < 3 ? 6 : 4)]();
  return () => createValue(0);
}

export default () => {
  const cycle = { items: [] };
  cycle.items.push(cycle);
  const shared = { a: 1 };
  const values = {
    omitted: [undefined, () => 1, Symbol("s"), { a: undefined, b: 1, c() {}, [Symbol("s")]: 1, d: 2 }],
    undefined: undefined,
    boxed: [new Number(1), new String("a"), new Boolean(false), new Map([[1, 2]]), new Uint8Array(2), new Error("e"), /a/],
    toJSON: { key: { toJSON: (key) => key }, items: [0, { toJSON: (key) => [key] }], date: new Date(0), once: { toJSON: () => new Date(0) } },
    proxy: [new Proxy([1, { a: 2 }], {}), new Proxy({ a: 1 }, {})],
    raw: { a: JSON.rawJSON("1e1000") },
    order: { b: 1, 2: 1, a: 1, 1: 1 },
    hidden: Object.create({ inherited: 1 }, { own: { enumerable: true, get: () => 2 }, hidden: { value: 3 } }),
    sparse: Object.assign([], { 2: 1 }),
    numbers: [1e21, 1e-7, 123456789012345680000, 5e-324, 0.1 + 0.2, 2 ** 31, -(2 ** 31)],
    deep: Array.from({ length: 200 }).reduce((inner) => [inner], 1),
    shared: [shared, shared],
    cycle,
    throws: { get a() { throw new RangeError("a"); } },
  };
  const texts = ["-0", "1e999", "18446744073709551617", "9007199254740993", "2.2250738585072011e-308", " null ", '"\\ud83d"', '"\ud83d"', '{"__proto__":1,"a":1,"a":2}'];
  texts.push("", "01", "1.", "[1,]", "{} 1", '"\n"', "\ufeff1", '"\\x"', "[".repeat(200) + "]".repeat(200));
  const generated = Array.from({ length: 300 }, createGenerator(7)).map((value) => JSON.stringify([value]));
  return {
    stringify: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, attempt(() => JSON.stringify(value))])),
    options: [JSON.stringify({ a: [1], b: 2 }, ["a"]), JSON.stringify({ a: [1] }, null, 1), JSON.parse("[1]", (_, item) => item), JSON.parse(12)],
    parse: texts.map((text) => escapeText(attempt(() => describeValue(JSON.parse(text))))),
    generated: generated.map((text) => escapeText(text + describeValue(JSON.parse(text)))),
  };
};
