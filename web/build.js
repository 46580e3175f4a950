// Bundles the pages, and writes the C++ file that embeds them: node build.js OUTPUT.cpp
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

async function page(folder) {
  const script = licence + (await bundle(`${folder}/main.ts`));
  const parts = {
    script,
    hash: createHash("sha256").update(script).digest("base64"),
    style: await bundle(`${folder}/style.css`),
  };
  return readFileSync(`${folder}/page.html`, "utf8")
    .split("{{data}}")
    .map((half) => half.replace(/\{\{(\w+)\}\}/g, (_, name) => parts[name]));
}

const [head, tail] = await page("src/report");
const [dashboard] = await page("src/dashboard");

writeFileSync(
  argv[2],
  `#include "assets.h"

const std::string_view ttmem::kReportPageHead = ${literal(head)};
const std::string_view ttmem::kReportPageTail = ${literal(tail)};
const std::string_view ttmem::kDashboardPage = ${literal(dashboard)};
`,
);
