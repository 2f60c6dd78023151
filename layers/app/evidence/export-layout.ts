/** What an export's folder holds. */
export const SUMMARY_FILE = 'summary.json';
export const IDENTITY_FILE = 'identity.json';
export const OBJECTS_FILE = 'objects.csv';
export const EVIDENCE_PREFIX = 'evidence/';
