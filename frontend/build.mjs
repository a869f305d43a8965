// Writes the two bundles into the Python package: the tab's module and the offline report's script.
import { build } from "esbuild";

/** Turns an imported style sheet, with its @imports, into minified text, so that a bundle is one file. */
const cssAsText = {
  name: "css-as-text",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css$/ }, async ({ path }) => {
      const { outputFiles } = await build({ entryPoints: [path], bundle: true, minify: true, write: false });
      return { contents: outputFiles[0].text, loader: "text" };
    });
  },
};

const shared = {
  bundle: true,
  minify: true,
  target: "es2022",
  outdir: "../tb_ensemble_plugin/static",
  plugins: [cssAsText],
};

await Promise.all([
  build({ ...shared, entryPoints: { index: "src/tab.tsx" }, format: "esm" }),
  build({ ...shared, entryPoints: { report: "src/report.tsx" }, format: "iife" }),
]);
