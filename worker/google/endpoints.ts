// Whoever chooses an endpoint receives Google's tokens, so only the environment can choose one, and never a resource.
import { z } from 'zod';

function endpoint(standard: string): z.ZodType<URL> {
  return z
    .url({ protocol: /^https?$/, error: `expected an address such as ${standard}` })
    .default(standard)
    .transform((url) => new URL(url));
}

export const googleEnvironment = z.object({
  SLUICE_BIGQUERY_API_URL: endpoint('https://bigquery.googleapis.com'),
  SLUICE_BIGQUERY_STORAGE_URL: endpoint('https://bigquerystorage.googleapis.com'),
  SLUICE_GOOGLE_TOKEN_URL: endpoint('https://oauth2.googleapis.com/token'),
  /** This is the pod's Kubernetes account as namespace/name, by which IAM knows it under Workload Identity. */
  SLUICE_SERVICE_ACCOUNT: z.string().optional(),
});

export type GoogleEnvironment = z.output<typeof googleEnvironment>;
