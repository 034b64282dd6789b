import { XMLBuilder, XMLParser, XMLValidator } from "fast-xml-parser";
import { createOrders } from "../helpers.js";

const parser = new XMLParser({ ignoreAttributes: false, removeNSPrefix: true });
const builder = new XMLBuilder({ format: true });

export default async () => {
  const xml = builder.build({ orders: { order: createOrders(200) } });
  return {
    xml: xml.slice(0, 500),
    roundTrip: parser.parse(xml).orders.order.slice(-4),
    feed: parser.parse(
      '<?xml version="1.0"?><a:feed xmlns:a="urn:a"><item id="1"><![CDATA[<b>]]></item><item>&amp; 0x1F</item><empty/></a:feed>',
    ),
    error: XMLValidator.validate("<a>\n<b></a>"),
  };
};
