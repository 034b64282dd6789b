import sanitizeHtml from "sanitize-html";

const options = {
  allowedTags: [...sanitizeHtml.defaults.allowedTags, "iframe"],
  allowedAttributes: { a: ["href", "rel"], p: ["style"], iframe: ["src"] },
  allowedStyles: { p: { color: [/^#[0-9a-f]+$/] } },
  allowedIframeHostnames: ["video.example.com"],
  transformTags: { a: sanitizeHtml.simpleTransform("a", { rel: "nofollow" }) },
};

export default async () => ({
  scripts: sanitizeHtml('<p onclick="run()">Gr&uuml;ße<script>run()</script><a href="javascript:run()">link</a>', options),
  styles: sanitizeHtml('<p style="color: #f00; position: fixed">text</p>', options),
  frames: sanitizeHtml('<iframe src="https://video.example.com/1"></iframe><iframe src="//other.example.com"></iframe>', options),
});
