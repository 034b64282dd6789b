import library from "path-browserify";

const { format } = library;
const path = Object.assign(library, {
  toNamespacedPath: (value: string) => value,
  // The package predates the rule that an extension gets its missing dot.
  format: (parts: Parameters<typeof format>[0]) =>
    format(parts?.ext && !parts.ext.startsWith(".") ? { ...parts, ext: `.${parts.ext}` } : parts),
});
Reflect.deleteProperty(path, "win32");

export default path;
