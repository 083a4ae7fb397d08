// The DSH on PyPI packs this module only under its two backends, where the workspace controller cannot
// find it, and the page does not boot without that controller.
import { registerHooks } from 'node:module';

const MISSING = '@deepseek-ai/dsh-host-directory-picker';

export const name = 'web-repair';

/** @param {Dsh.Context} ctx */
export function apply(ctx) {
  ctx.effect(() => {
    const hooks = registerHooks({
      resolve(specifier, context, next) {
        try {
          return next(specifier, context);
        } catch (error) {
          if (specifier !== MISSING) throw error;
          return next(specifier, { ...context, parentURL: next(`${MISSING}-browse`, context).url });
        }
      },
    });
    return () => hooks.deregister();
  });
  ctx.provide('webRepair', {});
}
