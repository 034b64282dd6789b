import { createClient } from "@supabase/supabase-js";

export default async (job) => {
  const supabase = createClient(`${job.args.origin}/supabase`, "test-key");
  return {
    select: await supabase
      .from("orders")
      .select("id, customer(name)", { count: "exact" })
      .in("state", ["a,b", "paid"])
      .order("id")
      .limit(5),
    upsert: await supabase
      .from("orders")
      .upsert([{ id: 1, customer: "Zoë" }])
      .select(),
    rpc: await supabase.rpc("close_month", { month: 3 }),
    upload: await supabase.storage.from("reports").upload("a.txt", new Blob(["Grüße"], { type: "text/plain" })),
    error: (await supabase.from("absent").select()).error,
  };
};
