import bcrypt from "bcryptjs";

export default async () => {
  const hash = await bcrypt.hash("pässword", 4);
  return {
    fixedSalt: bcrypt.hashSync("pässword", "$2b$06$abcdefghijklmnopqrstuu"),
    comparison: [await bcrypt.compare("pässword", hash), await bcrypt.compare("other", hash)],
    rounds: bcrypt.getRounds(hash),
  };
};
