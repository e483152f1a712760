// A list of cards in which none ever moves, so that a click lands on the Stop button that it was aimed at.
// No card is removed. A new one goes at the end, or in the place of one that nobody can be aiming at.
class Slots {
  static IDLE_MS = 3000; // how long a card must have been of no use before its place is taken

  // `keyOf` tells the items apart, and `setUp` is called once for each new card.
  constructor(holder, template, keyOf, setUp = () => {}) {
    this.holder = holder;
    this.template = template;
    this.keyOf = keyOf;
    this.setUp = setUp;
  }

  get cards() {
    return [...this.holder.children];
  }

  // Gives each item a card, as `card.item`. A card whose item has gone keeps it, and `isListed` turns false.
  // Whoever shows a card keeps its place for it by setting `neededAt` to the present.
  update(items) {
    const unplaced = new Map(items.map((item) => [this.keyOf(item), item]));
    for (const card of this.cards) {
      const key = this.keyOf(card.item);
      card.isListed = unplaced.has(key);
      if (card.isListed) {
        card.item = unplaced.get(key);
        card.listedAt = performance.now();
      }
      unplaced.delete(key);
    }
    for (const item of unplaced.values()) this.#place(item);
  }

  #place(item) {
    const card = this.template.content.firstElementChild.cloneNode(true);
    card.item = item;
    card.isListed = true;
    card.listedAt = performance.now();
    card.neededAt = -Infinity;
    const heading = card.querySelector("h2");
    heading.textContent = item.name;
    heading.title = item.name;
    this.setUp(card);
    const vacant = this.cards.find(Slots.#isVacant);
    if (vacant) vacant.replaceWith(card);
    else this.holder.append(card);
  }

  static #isVacant(card) {
    const isIdle = performance.now() - card.neededAt > Slots.IDLE_MS;
    if (card.isListed || !isIdle) return false;
    const isAimedAt = card.querySelector("header").matches(":hover");
    return !isAimedAt;
  }
}
