import { afterAll, vi } from "vitest";

// Files that share a process each get the helpers anew, since a helper registers its hooks as it loads.
vi.resetModules();

afterAll(() => void vi.restoreAllMocks());
