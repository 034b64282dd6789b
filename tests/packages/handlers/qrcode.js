import QRCode from "qrcode";

export default async () => {
  const png = await QRCode.toBuffer("https://example.com/März");
  // Deflate implementations produce different bytes, so only the PNG header is compared.
  return {
    svg: await QRCode.toString("https://example.com/März", { type: "svg" }),
    png: png.toString("hex", 0, 33),
    dataUrl: (await QRCode.toDataURL("Grüße")).slice(0, 66),
  };
};
