import { Marked } from "marked";

const marked = new Marked({ renderer: { codespan: ({ text }) => `<kbd>${text}</kbd>` } });
const markdown = `# Report für *März*

A **bold _nested_** ~~old~~ [link](https://example.com/ä "title"), \`code\`, www.example.com & <b>HTML</b>.

- [x] shipped
  1. nested

| id | total |
|:--|--:|
| 1 | 9.50 |

> quote

~~~js
a < b
~~~
`;

export default async () => ({
  html: marked.parse(markdown),
  tokens: marked.lexer(markdown).map((token) => token.type),
  longDocumentLength: marked.parse(markdown.repeat(50)).length,
});
