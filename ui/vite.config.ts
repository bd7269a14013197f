import { defineConfig } from "vite";

// One script and one style sheet under fixed names, so that an export can inline them.
export default defineConfig({
  base: "/static/",
  build: {
    outDir: "../ice/viewer/static",
    emptyOutDir: true,
    target: "es2022",
    modulePreload: false,
    rollupOptions: { output: { entryFileNames: "viewer.js", assetFileNames: "viewer[extname]" } },
  },
});
