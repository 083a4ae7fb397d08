import { spawn } from 'node:child_process';
import { registerHooks } from 'node:module';
import { basename } from 'node:path';

// The DSH on PyPI packs this module only under its two backends, where the workspace controller cannot
// find it, and the page does not boot without that controller.
const MISSING = '@deepseek-ai/dsh-host-directory-picker';
const SECRET = /^DSH_|KEY|PASSWORD|SECRET|TOKEN/i;

export const name = 'web-repair';

/** @param {Dsh.Context} ctx */
export async function apply(ctx) {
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
  if (basename(process.execPath) === 'node') return;
  try {
    (await import('@deepseek-ai/dsh-web-app')).internals.openBrowser = openBrowser;
  } catch {
    // The page needs this row, and works without a browser that opens by itself: DSH prints the address.
  }
}

/**
 * DSH runs a script in its own executable for this, which works only where that is Node.
 * @param {string} address
 * @returns {Promise<void>}
 */
function openBrowser(address) {
  const opener = process.platform === 'darwin' ? 'open' : 'xdg-open';
  const env = Object.fromEntries(Object.entries(process.env).filter(([variable]) => !SECRET.test(variable)));
  return new Promise((resolve, reject) => {
    // Detached, so that Ctrl-C does not end a browser that this has started.
    spawn(opener, [address], { env, stdio: 'ignore', detached: true })
      .on('error', () => reject(new Error(`this machine has no ${opener}`)))
      .on('exit', (status) => (status ? reject(new Error(`${opener} found none`)) : resolve()))
      .unref();
  });
}
