// Bundles the report page, and writes the C++ file that embeds it: node build.js OUTPUT.cpp
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { argv } from "node:process";
import { build } from "esbuild";

const DELIMITER = "ttmem_asset";

async function bundle(entry) {
  const options = { entryPoints: [entry], bundle: true, minify: true, target: "es2022", write: false };
  return (await build(options)).outputFiles[0].text;
}

function literal(text) {
  if (text.includes(`)${DELIMITER}"`)) throw new Error("the page holds the delimiter of its C++ literal");
  return `R"${DELIMITER}(${text})${DELIMITER}"`;
}

// uPlot's licence asks that its text go with every copy, and each page is one.
const licence = `/* uPlot\n${readFileSync("node_modules/uplot/LICENSE", "utf8")}*/\n`;
const script = licence + (await bundle("src/report/main.ts"));
const parts = {
  script,
  hash: createHash("sha256").update(script).digest("base64"),
  style: await bundle("src/report/style.css"),
};
const [head, tail] = readFileSync("src/report/page.html", "utf8")
  .split("{{data}}")
  .map((half) => half.replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]));

writeFileSync(
  argv[2],
  `#include "assets.h"

const std::string_view ttmem::kReportPageHead = ${literal(head)};
const std::string_view ttmem::kReportPageTail = ${literal(tail)};
`,
);
