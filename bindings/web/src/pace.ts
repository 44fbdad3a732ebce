const LEAST_DELAY_MS = 4;
const MOST_STEPS = 32;

/** Works out how many steps must be in flight for the GPU never to wait. Browsers deliver a read in 1 to 100 ms. */
export class Pace {
  #delay = Infinity;
  #interval = LEAST_DELAY_MS;
  #lastArrival = 0;

  noteRoundTrip(milliseconds: number): void {
    this.#delay = Math.max(LEAST_DELAY_MS, Math.min(this.#delay, milliseconds));
  }

  /** For a read that started at this time. */
  noteArrival(started: number): void {
    const now = performance.now();
    // A long gap is a shader that compiles.
    if (started < this.#lastArrival)
      this.#interval += (Math.min(now - this.#lastArrival, 4 * this.#delay) - this.#interval) / 8;
    this.#lastArrival = now;
  }

  get steps(): number {
    return Math.min(Math.floor((2 * this.#delay) / this.#interval), MOST_STEPS);
  }
}
