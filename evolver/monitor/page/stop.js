// The Stop of one card. The page repeats it until the monitor has it, and the monitor until the robot confirms it.
class StopOrder {
  static CONFIRM_MS = 3000; // a stop that has waited this long shows as not confirmed
  static REPEAT_MS = 500;

  #askedAt = null;
  #sentAt = -Infinity;
  #isSending = false;

  // `send` hands a robot's stop to the monitor, and resolves to the monitor's view of that robot, or to null.
  constructor(card, send) {
    this.card = card;
    this.send = send;
  }

  // Whether Stop was pressed, and the run has not ended.
  get isPending() {
    return this.#askedAt !== null && !this.card.item.ended;
  }

  // Whether the monitor lacks a pending stop. One that was started again has forgotten it, and needs it once more.
  get isUndelivered() {
    const monitorHasIt = this.card.isListed && this.card.item.stop;
    return this.isPending && !monitorHasIt;
  }

  press() {
    this.#askedAt ??= performance.now();
    this.followUp();
  }

  // Sends the stop to the monitor, if it lacks it and the last try was long enough ago.
  async followUp() {
    if (this.card.item.stop) this.#askedAt ??= performance.now(); // it was pressed on another page
    const wasJustSent = performance.now() - this.#sentAt < StopOrder.REPEAT_MS;
    if (!this.isUndelivered || this.#isSending || wasJustSent) return;
    this.#isSending = true;
    this.#sentAt = performance.now();
    const robot = await this.send(this.card.item);
    this.#isSending = false;
    // A run that has given way to a later one is no longer listed, so this is the only news of its end.
    if (robot?.ended) this.card.item = robot;
  }

  // Returns a word for the card's header, and a note for below it. `linkTrouble` is why no news can get here, if so.
  report(linkTrouble) {
    const robot = this.card.item;
    if (robot.ended && !robot.at_rest) {
      const note = "The stop was not confirmed. The robot may be moving: stop it by hand.";
      return { state: "not confirmed", note };
    }
    const isDeaf = !robot.ended && robot.stop_by === "nothing";
    const deafness = isDeaf ? "The broker won't pass a Stop on to this robot." : "";
    if (this.#askedAt === null) return { state: "", note: deafness };
    if (robot.ended) return { state: "stopped", note: "" };
    const isOverdue = robot.stop === "not confirmed" || performance.now() - this.#askedAt > StopOrder.CONFIRM_MS;
    if (!isOverdue) return { state: "stopping", note: deafness };
    const cause = linkTrouble || deafness || "The robot has not answered.";
    return { state: "not confirmed", note: `It may be moving: stop it by hand. Stop is still being repeated. ${cause}` };
  }
}
