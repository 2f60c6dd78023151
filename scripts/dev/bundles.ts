/** Builds what is deployed: Lambda's handlers with the crypto layer that they share, and a prover for each other cloud. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { build, type BuildOptions, type Plugin } from 'esbuild';
import { zipSync } from 'fflate';
import { FUNCTION_MB } from '../../layers/cost/shapes';
import { devDependencies } from '../../package.json';

const OUTPUT = 'dist/bundles';
const HANDLERS = Object.keys(FUNCTION_MB);
const LAYER_PACKAGE = 'safeaudit-crypto';
/** The errors go with it, so that one thrown in the layer is an instance of the class that a handler knows. */
const IN_LAYER = /^layers\/(crypto\/|base\/errors$)/;
/** With a fixed time, unchanged code gives the same archive, and so nothing to deploy. */
const ZIP_OPTIONS = { mtime: new Date(2000, 0, 1), os: 3, attrs: 0o644 << 16 };
/** Functions run the engine without threads, so the worker pool is never loaded. */
const NOT_BUNDLED = ['piscina', '#crypto-worker', '#kernel'];
/** The lazy imports that bring in a cloud's libraries. */
const CLOUD_IMPORTS = {
  aws: /\/(s3-store|aws\/secrets|aws\/bucket-region|credential-provider-ini)$/,
  gcp: /\/gcs-store$/,
  azure: /\/azure-store$/,
  federation: /\/cloud\/federation$/,
};
const FRAMEWORK = '@google-cloud/functions-framework';

type Files = Record<string, Uint8Array>;

async function bundle(options: BuildOptions): Promise<Uint8Array> {
  const { outputFiles } = await build({
    target: 'node24',
    ...options,
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    // The SDK's ES modules can be pruned, and its CommonJS cannot.
    mainFields: ['module', 'main'],
    minify: true,
    // Errors are told apart by their names, here and by the state machine.
    keepNames: true,
    logLevel: 'warning',
  });
  return outputFiles[0]!.contents;
}

/** Turns imports of the layer's modules into a `require` of the layer, and notes in `wanted` which they were. */
function fromLayer(wanted: Set<string>): Plugin {
  return {
    name: LAYER_PACKAGE,
    setup(esbuild) {
      esbuild.onResolve({ filter: /^\..*\/(crypto\/|errors$)/ }, ({ path, resolveDir }) => {
        const module = relative('.', resolve(resolveDir, path)).replaceAll('\\', '/');
        if (!IN_LAYER.test(module)) return undefined;
        wanted.add(module);
        return { path: module, namespace: LAYER_PACKAGE };
      });
      esbuild.onLoad({ filter: /./, namespace: LAYER_PACKAGE }, ({ path }) => ({
        contents: `module.exports = require('${LAYER_PACKAGE}')['${path}'];`,
      }));
    },
  };
}

/** A function has credentials for its own cloud only, so the others' libraries would just slow its start. */
function onlyFor(cloud: string, ...besides: string[]): Plugin {
  const namespace = 'other-cloud';
  const message = `This function runs on ${cloud}, and reaches no store in another cloud. Give the dataset a site there.`;
  return {
    name: namespace,
    setup(esbuild) {
      for (const [other, filter] of Object.entries(CLOUD_IMPORTS))
        if (![cloud, ...besides].includes(other)) esbuild.onResolve({ filter }, ({ path }) => ({ path, namespace }));
      esbuild.onLoad({ filter: /./, namespace }, () => ({ contents: `throw new Error('${message}');` }));
    },
  };
}

function writeArchive(name: string, files: Files): void {
  const path = join(OUTPUT, `${name}.zip`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, zipSync(files, ZIP_OPTIONS));
}

/** A package that holds the crypto kernel. */
function packageOf(manifest: object, code: Uint8Array, folder = ''): Files {
  const whole = { ...manifest, main: 'index.js', imports: { '#kernel': './kernel.wasm' } };
  return {
    [`${folder}index.js`]: code,
    [`${folder}kernel.wasm`]: readFileSync('dist/layers/crypto/kernel.wasm'),
    [`${folder}package.json`]: Buffer.from(JSON.stringify(whole)),
  };
}

async function buildForLambda(): Promise<void> {
  const wanted = new Set<string>();
  await Promise.all(
    HANDLERS.map(async (name) => {
      const entryPoints = [`functions/aws/${name}.ts`];
      const plugins = [fromLayer(wanted), name === 'auditor' ? onlyFor('aws', 'federation') : onlyFor('aws')];
      const alias = { 'cls-hooked/context': './functions/aws/trace-context.ts' };
      const code = await bundle({ entryPoints, external: [LAYER_PACKAGE], plugins, alias });
      writeArchive(`aws/${name}`, { 'index.js': code });
    }),
  );
  const contents = [...wanted].sort().map((module) => `export * as '${module}' from './${module}';`);
  const code = await bundle({ stdin: { contents: contents.join('\n'), resolveDir: '.' }, external: NOT_BUNDLED });
  writeArchive('aws/layer', packageOf({ name: LAYER_PACKAGE }, code, `nodejs/node_modules/${LAYER_PACKAGE}/`));
}

async function buildProver(cloud: 'gcp' | 'azure', manifest: object, files: Files = {}): Promise<void> {
  const code = await bundle({
    entryPoints: [`functions/${cloud}/prover.ts`],
    target: 'node20',
    // Azure's host supplies this module itself.
    external: [...NOT_BUNDLED, '@azure/functions-core'],
    plugins: [onlyFor(cloud)],
    // Azure's storage library asks where it is, in a way that CommonJS lacks.
    define: { 'import.meta.url': 'bundleUrl' },
    banner: { js: "const bundleUrl = require('node:url').pathToFileURL(__filename).href;" },
  });
  writeArchive(`${cloud}/prover`, { ...packageOf({ name: 'safeaudit-prover', ...manifest }, code), ...files });
}

/** Needs the kernel to have been built. */
export async function buildBundles(): Promise<void> {
  await Promise.all([
    buildForLambda(),
    buildProver('gcp', { dependencies: { [FRAMEWORK]: devDependencies[FRAMEWORK] } }),
    buildProver('azure', {}, { 'host.json': readFileSync('functions/azure/host.json') }),
  ]);
}
