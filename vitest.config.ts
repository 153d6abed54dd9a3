import { defineConfig } from 'vitest/config';

const WITH_KUBERNETES = ['test/chart/**', 'test/operator/!(autoscaling|backoff|waiting).test.ts'];
const hasKubernetes = !/kubernetes|openssl/.test(process.env.SLUICE_TEST_WITHOUT ?? '');

export default defineConfig({
  test: {
    setupFiles: ['test/support/no-cloud.ts'],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: '100%',
    expect: { poll: { timeout: 30_000, interval: 25 } },
    projects: [
      {
        extends: true,
        test: {
          name: 'local',
          include: ['test/**/*.test.ts'],
          exclude: ['test/cluster/**', ...(hasKubernetes ? [] : WITH_KUBERNETES)],
        },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: ['test/cluster/setup.ts'],
          fileParallelism: false,
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
