// The package as npm packs it, outside the checkout and with only the dependencies that it declares.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { cp, mkdir, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ask } from '../../cli/sandbox/control.ts';
import { background, codeBlocks, ROOT, scratchFolder, startSandbox } from './support.ts';

const exec = promisify(execFile);
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

async function install() {
  const folder = await scratchFolder();
  const source = join(folder, 'source');
  const forTheImage = readFileSync(join(ROOT, '.dockerignore'), 'utf8').match(/(?<=^!).+/gm);
  for (const name of [...forTheImage, 'examples', 'schema.json'])
    await cp(join(ROOT, name), join(source, name), { recursive: true });
  await symlink(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  await exec('npm', ['pack', '--pack-destination', folder], { cwd: source });
  await exec('tar', ['xzf', `sluice-${manifest.version}.tgz`], { cwd: folder });
  for (const name of Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies })) {
    const link = join(folder, 'node_modules', name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(ROOT, 'node_modules', name), link);
  }
  return folder;
}

test('the packed build runs the demo, the sandbox and a worker', async () => {
  const folder = await install();
  const main = join(folder, 'package', manifest.bin.sluice);
  const sluice = (...args) =>
    exec(process.execPath, [main, ...args], { cwd: folder, env: { ...process.env, FORCE_COLOR: undefined } });

  const { stdout, stderr } = await sluice('demo');
  expect(stderr).toBe('');
  const [shown] = codeBlocks(readFileSync('README.md', 'utf8'), 'text');
  for (const line of shown.split('\n')) expect(stdout).toContain(line);
  expect(stdout).toContain('19,999 rows, 1 dead letter\n');
  expect(stdout).toMatch(/9007199254740993 +Ada +19\.99 /);
  expect(stdout).toMatch(/2 +Grace +12345678901234567\.89 /);
  expect(stdout).toMatch(/placed_at +TIMESTAMP\n[^]*items\[]\.sku +STRING\n/);
  expect(stdout).toMatch(/3 +Edsger +NULL +NULL +\{"total":"1,299\.00"}/);
  expect(stdout).toMatch(/"tot\n {2}The message cannot be read as JSON/);
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);

  const plugin = await exec(process.execPath, [
    join(folder, 'package', manifest.bin['kubectl-sluice']),
    '--help',
  ]);
  expect(plugin.stdout).toContain('Usage: kubectl sluice');

  // With no manifest, the sandbox prints commands that work as they are.
  const sandbox = await startSandbox([], { main });
  const [send, run] = [...sandbox.output.matchAll(/^ {2}sluice (.*)/gm)].map(([, words]) => words.split(' '));
  background([...run, '--listen', '127.0.0.1:0'], { main });
  await sluice(...send);
  await expect.poll(() => ask(sandbox.port, 'sql', { query: 'SELECT id FROM shop.orders' })).toHaveLength(3);

  await rm(join(folder, 'node_modules/@duckdb/node-api'));
  await expect(sluice('demo')).rejects.toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^sluice demo needs the optional package @duckdb\/node-api.*\n$/),
  });
});
