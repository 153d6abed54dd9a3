// The command is bundled, since a worker would spend most of its start on finding and loading hundreds of small modules.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineConfig } from 'rolldown';

/** The packages that every worker loads, or of which little is used. The others are imported from node_modules when they are needed. */
const BUNDLED = /^(commander|croner|flatbuffers|hyparquet-writer|pino|prom-client|protobufjs|yaml|zod)(\/|$)/;

/** Ships the licence of each package that has code in the bundle. */
const licences = {
  name: 'licences',
  generateBundle(_options, bundle) {
    const modules = Object.values(bundle).flatMap((chunk) => chunk.moduleIds ?? []);
    const folders = new Set(modules.flatMap((id) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
    const texts = [...folders].flatMap((folder) =>
      readdirSync(folder)
        .filter((file) => /^licen[cs]e/i.test(file))
        .map(
          (file) => `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(folder, file), 'utf8')}`,
        ),
    );
    this.emitFile({ type: 'asset', fileName: 'LICENSES.txt', source: texts.join('\n\n') });
  },
};

export default defineConfig({
  input: { main: 'cli/main.ts', kubectl: 'cli/kubectl/main.ts' },
  platform: 'node',
  logLevel: 'warn',
  external: (id, importer) =>
    importer !== undefined && !importer.includes('node_modules') && /^[@\w]/.test(id) && !BUNDLED.test(id),
  plugins: [licences],
  output: { dir: 'dist/cli', cleanDir: true },
});
