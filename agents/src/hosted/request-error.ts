/** A failure that is the caller's, with the status that the console's routes give it. */
export class RequestError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}
