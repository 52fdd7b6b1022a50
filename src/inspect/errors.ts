/** A request that cannot be answered. `code` is the HTTP status that fits. */
export class InspectError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** The registration does not stand for the cluster that it reaches, so that cluster's copies are not its to judge. */
export class UnidentifiedMember extends InspectError {
  constructor(message: string) {
    super(409, message);
  }
}
