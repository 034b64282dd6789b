// Shared by the handlers.

/** Returns the name, message and `properties` of the error that `action` throws. */
export async function captureError(action, ...properties) {
  try {
    await action();
  } catch (error) {
    return Object.fromEntries(["name", "message", ...properties].map((property) => [property, error[property]]));
  }
  throw new Error(`expected an error from ${action}`);
}

export function createOrders(orderCount) {
  const customers = ["Zoë Müller", 'Ann "A" <Lee>', "李雷", "O'Neil, Pat & Co"];
  return Array.from({ length: orderCount }, (_, index) => ({
    id: index + 1,
    customer: customers[index % 4],
    total: ((index * 7919) % 100000) / 100,
  }));
}
