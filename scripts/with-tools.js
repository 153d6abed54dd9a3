// Usage: node scripts/with-tools.js TOOLSET... -- COMMAND...
// Installs what a checkout lacks, then runs the command with it on PATH. A toolset marked :optional may be absent,
// except in CI, and SLUICE_TEST_WITHOUT then names it. Plain JavaScript, because it has to
// start on Node 20. It writes to standard error only: standard output belongs to the command.
import { spawn, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, join } from 'node:path';

const root = join(import.meta.dirname, '..');

/**
 * @param {string} program
 * @returns {boolean}
 */
function onPath(program) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

/**
 * @param {string} program
 * @param {string[]} args
 * @returns {boolean}
 */
function succeeds(program, ...args) {
  return spawnSync(program, args, { stdio: 'ignore' }).status === 0;
}

/** @type {Record<string, { needs: string, packages: string[], npm?: string, present: () => boolean }>} */
const TOOLSETS = {
  node: {
    needs: 'Node 24',
    packages: ['nodejs=24.16.0'],
    // No test runs on an older Node, so a machine without micromamba gets this one from npm.
    npm: 'node@24.16.0',
    present: () => Number.parseInt(process.versions.node) >= 24,
  },
  pyarrow: {
    needs: 'python3 with pyarrow, and protoc',
    // Arrow depends on libprotobuf, which brings protoc.
    packages: ['python=3.13', 'pyarrow-core=25.0.0', 'libparquet=25.0.0'],
    present: () => succeeds('python3', '-c', 'import pyarrow.parquet') && onPath('protoc'),
  },
  openssl: {
    needs: 'openssl',
    packages: ['openssl=3'],
    present: () => onPath('openssl'),
  },
  minio: {
    needs: 'minio',
    packages: ['minio-server=2025.01.20'],
    present: () => onPath('minio'),
  },
  kubernetes: {
    needs: 'etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kubectl and helm',
    packages: [
      'etcd=3.4.16',
      'kubernetes-server=1.34.3',
      'kubernetes-client=1.34.3',
      'kubernetes-helm=4.2.0',
    ],
    present: () =>
      ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl', 'helm'].every(
        onPath,
      ),
  },
  kubelet: {
    needs: 'kubelet and kube-proxy',
    packages: ['kubernetes-node=1.34.3'],
    present: () => ['kubelet', 'kube-proxy'].every(onPath),
  },
};

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * @param {{ needs: string }[]} toolsets
 * @returns {string}
 */
function advice(toolsets) {
  const needs = toolsets.map((toolset) => toolset.needs).join('; ');
  return `Put these on PATH: ${needs}. Or install micromamba (https://mamba.readthedocs.io), and they are installed for you.`;
}

/**
 * @param {string} stamp A file that says what was installed; it is written last, so a broken-off install is repeated.
 * @param {string} wanted
 * @returns {boolean}
 */
function isInstalled(stamp, wanted) {
  return existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted;
}

/**
 * @param {string} program
 * @param {string[]} args
 * @returns {void}
 */
function install(program, ...args) {
  const { status } = spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`Setting up failed at: ${program} ${args.join(' ')}`);
}

/**
 * @param {string[]} names
 * @returns {{ name: string, needs: string }[]} The optional toolsets that are absent.
 */
function provideTools(names) {
  const toolsets = names.map((word) => {
    const name = word.replace(':optional', '');
    const isOptional = name !== word && !process.env.CI;
    const toolset = TOOLSETS[name] ?? fail(`There is no toolset "${name}".`);
    const folder = join(root, '.tools', name);
    const stamp = join(folder, '.installed');
    return {
      ...toolset,
      name,
      isOptional,
      folder,
      stamp,
      installed: isInstalled(stamp, toolset.packages.join(' ')),
    };
  });
  const missing = toolsets.filter((toolset) => !toolset.installed && !toolset.present());
  const hasMicromamba = onPath('micromamba');
  const absent = missing.filter(({ npm }) => !hasMicromamba && !npm);
  if (absent.some(({ isOptional }) => !isOptional))
    fail(advice(absent.filter(({ isOptional }) => !isOptional)));
  for (const toolset of missing.filter((each) => !absent.includes(each))) {
    const { folder, packages, npm = '' } = toolset;
    console.error(`Installing ${toolset.needs} into ${folder}`);
    rmSync(folder, { recursive: true, force: true });
    if (!hasMicromamba) install('npm', 'install', '--global', '--prefix', folder, '--loglevel=error', npm);
    else
      install(
        'micromamba',
        'create',
        '-qy',
        '-p',
        folder,
        '--override-channels',
        '-c',
        'conda-forge',
        ...packages,
      );
    writeFileSync(toolset.stamp, packages.join(' '));
    toolset.installed = true;
  }
  const folders = toolsets.filter((toolset) => toolset.installed).map(({ folder }) => join(folder, 'bin'));
  process.env.PATH = [join(root, 'node_modules', '.bin'), ...folders, process.env.PATH].join(delimiter);
  return absent;
}

/** @returns {void} */
function providePackages() {
  const stamp = join(root, 'node_modules', '.installed');
  const lock = createHash('sha256')
    .update(readFileSync(join(root, 'package-lock.json')))
    .digest('hex');
  if (isInstalled(stamp, lock)) return;
  console.error('Installing the npm packages');
  install('npm', 'ci', '--ignore-scripts', '--include=dev', '--include=optional', '--loglevel=error');
  writeFileSync(stamp, lock);
}

const separator = process.argv.indexOf('--');
const [program = fail('No command was given.'), ...args] = process.argv.slice(separator + 1);
const absent = provideTools(process.argv.slice(2, separator));
process.env.SLUICE_TEST_WITHOUT = absent.map(({ name }) => name).join();
providePackages();

const child = spawn(program, args, { stdio: 'inherit' });
process.on('SIGINT', () => child.kill('SIGINT'));
process.on('SIGTERM', () => child.kill('SIGTERM'));
child.on('exit', (code, signal) => {
  if (absent.length > 0) console.error(`Left out the tests that need other programs. ${advice(absent)}`);
  process.exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']);
});
