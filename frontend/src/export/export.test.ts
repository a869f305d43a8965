import { expect, test } from "vitest";
import { toCsv } from "./csv";
import { element, escapeXml } from "./svg";

test("text that a spreadsheet would run is marked as text, and negative numbers stay numbers", () => {
  expect(toCsv({ header: ["=a"], rows: [["+1", "-x", "@y", "\t=z", -1.5, null]] })).toBe(
    "'=a\r\n'+1,'-x,'@y,'\uFFFD=z,-1.5,\r\n",
  );
});

test("commas and quotes are quoted, and terminal escapes are defused", () => {
  expect(toCsv({ header: ['a,"b"', "\u001b[2J"], rows: [] })).toBe('"a,""b""",\uFFFD[2J\r\n');
});

test("names cannot leave an SVG's text or attributes", () => {
  expect(element("text", { id: '"><' }, escapeXml("</text>&\u0000"))).toBe(
    '<text id="&#34;&#62;&#60;">&#60;/text&#62;&#38;\uFFFD</text>',
  );
});
