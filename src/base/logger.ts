export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** The part of pino's logger that crdkit uses. Any pino logger fits. */
export interface Logger {
  readonly debug: LogMethod;
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
  /** A logger that adds `fields` to every line. */
  child(fields: Record<string, unknown>): Logger;
}
