// Lets a skill's modules import the packages that are installed beside this file.
import * as modules from "node:module";

const asHook = new URL("?hook", import.meta.url).href;
if (import.meta.url !== asHook) modules.register?.(asHook);

export async function resolve(specifier, context, next) {
  try {
    return await next(specifier, context);
  } catch (error) {
    if (error.code !== "ERR_MODULE_NOT_FOUND" || /^[./]/.test(specifier)) throw error;
    return next(specifier, { ...context, parentURL: import.meta.url });
  }
}
