// The live page: it asks the monitor for its state over and over, and shows a card for each robot and evolution.
// Everything that a robot or a run says of itself goes in through textContent, so it stays text.
const REFRESH_MS = 100;
const RETRY_MS = 500; // after the monitor has failed to answer
const PATIENCE_MS = 2000; // how long to wait for an answer
const FORGET_MS = 60_000; // how long a run that the monitor no longer lists can still be asked to stop
const RECENT_TICKS = 100; // the most whose timing the monitor sends
const EVOLUTION_STATES = { budget: "budget spent", generations: "generation limit" }; // the others read well as they are

const byId = (id) => document.getElementById(id);
const withCommas = (number) => number.toLocaleString("en");

// Sets an element's text, and hides it if there is none.
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

// Returns the monitor's answer, or null if there is none in time. A hung monitor would keep a plain fetch waiting.
async function ask(path, { name, session } = {}, options = {}) {
  const address = name ? `${path}?${new URLSearchParams({ name, session })}` : path;
  try {
    const reply = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS), ...options });
    return reply.ok ? await reply.json() : null;
  } catch {
    return null;
  }
}

// Fetches what a robot's pictures are painted from, once the monitor has it.
async function loadGeometry(card) {
  const isAvailable = card.isListed && card.item.has_geometry;
  if (card.geometry || card.isLoading || !isAvailable) return;
  card.isLoading = true;
  card.geometry = await ask("geometry", card.item);
  card.isLoading = false;
}

// Lists the trials, newest first. The table is left alone unless they have changed.
function showResults(body, results) {
  const cellsOf = ({ trial, triangle, outcome, seconds }) => [trial, ...(triangle ? [triangle] : []), outcome, seconds.toFixed(1)];
  const rows = results.toReversed().map(cellsOf);
  if (body.shown === String(rows)) return;
  body.shown = String(rows);
  body.replaceChildren();
  for (const values of rows) {
    const row = body.insertRow();
    for (const value of values) row.insertCell().textContent = value;
  }
}

// Shows the part of a card that must be right even when the monitor says nothing.
function showSafety(card) {
  const robot = card.item;
  const isCurrent = !linkTrouble && card.isListed;
  const connection = robot.online ? "online" : "offline";
  const badge = card.querySelector(".badge");
  say(badge, isCurrent || robot.ended ? connection : "unknown");
  badge.classList.toggle("live", isCurrent && robot.online);

  const { state, note } = card.stop.report(linkTrouble);
  const stopState = card.querySelector(".stop-state");
  say(stopState, state);
  stopState.dataset.state = state;
  say(card.querySelector(".stop-note"), note);

  // A robot that merely looks offline may still be moving, so its button stays.
  const isLongGone = !card.isListed && performance.now() - card.listedAt > FORGET_MS;
  const button = card.querySelector(".stop");
  button.disabled = robot.ended || (isLongGone && !card.stop.isPending);
  if (!button.disabled) card.neededAt = performance.now();
}

// Returns a warning if another live robot has this one's name.
function namesakeNote(robot, listedRobots) {
  const isNamesake = (other) => other.online && other.name === robot.name && other.session !== robot.session;
  const namesakes = listedRobots.filter(isNamesake);
  if (!robot.online || namesakes.length === 0) return "";
  const sharesStop = robot.stop_by === "name" && namesakes.some((other) => other.stop_by === "name");
  if (sharesStop) return "Another robot has this name, and neither can be stopped alone: Stop ends both.";
  return "Another robot has this name. Tell them apart by the run, which each prints as it starts.";
}

// Whether it is a robot of the user's own, and so has neither an arena nor targets.
const isOwn = (robot, geometry) => Boolean(geometry?.names || robot.tick?.actions);

function robotFacts(robot, geometry) {
  const facts = [];
  if (robot.started) facts.push(`started ${new Date(1000 * robot.started).toLocaleTimeString("en-GB")}`);
  if (geometry?.genome) facts.push(`genome ${geometry.genome}`);
  if (robot.tick) facts.push(`trial ${robot.tick.trial}, ${robot.tick.seconds.toFixed(1)} s`);
  if (!isOwn(robot, geometry)) facts.push(`${robot.reached} of ${robot.trials} reached`);
  facts.push(`${withCommas(robot.received)} ticks`);
  return facts.join(" · ");
}

// `timing` holds the work and the lateness of each recent tick.
function drawTiming(canvas, timing) {
  const series = [
    { label: "work", points: timing.map(([work], index) => [index, work]) },
    { label: "lateness", points: timing.map(([, lateness], index) => [index, lateness]) },
  ];
  const longest = Math.max(1, ...timing.flat());
  const top = 2 * Math.ceil(longest / 2); // an even number, so that the middle of the axis is a whole one
  Draw.chart(canvas, series, { right: RECENT_TICKS - 1, top, across: `the last ${RECENT_TICKS} ticks`, up: "ms" });
}

function drawPath(canvas, arena, { tick, paths }) {
  if (arena) {
    const layout = arena.layouts[tick?.triangle ?? "left"];
    Draw.arena(canvas, arena, layout, paths, tick?.pose);
  } else if (tick) {
    Draw.track(canvas, paths, tick.pose);
  } else {
    Draw.absent(canvas, "no path yet");
  }
}

function drawNetwork(card) {
  const { tick, undrawn } = card.item;
  const network = card.geometry?.network;
  const pixelsCanvas = card.querySelector(".pixels");
  const networkCanvas = card.querySelector(".network");
  if (network && !undrawn) {
    Draw.pixels(pixelsCanvas, network, tick?.pixels);
    Draw.network(networkCanvas, network, tick?.outputs, tick?.gases);
  } else {
    Draw.absent(pixelsCanvas, "not drawn");
    Draw.absent(networkCanvas, "not drawn");
  }
}

function fillRobot(card, listedRobots) {
  loadGeometry(card);
  const robot = card.item;
  const part = (selector) => card.querySelector(selector);
  say(part(".run"), `run ${robot.session}`);
  say(part(".reason"), robot.reason);
  say(part(".namesake"), namesakeNote(robot, listedRobots));
  say(part(".undrawn"), robot.undrawn ? `Recorded, but not drawn in full: ${robot.undrawn}.` : "");
  const pathNote = isOwn(robot, card.geometry) ? "" : " The path is dotted across a gap.";
  say(part(".gap"), robot.lost ? `${withCommas(robot.lost)} ticks never arrived.${pathNote}` : "");
  say(part(".facts"), robotFacts(robot, card.geometry));
  showResults(part("tbody"), robot.results);
  drawTiming(part(".chart"), robot.timing);
  card.classList.toggle("own", isOwn(robot, card.geometry));
  if (isOwn(robot, card.geometry)) {
    for (const side of ["inputs", "actions"]) Draw.bars(part(`.${side}`), card.geometry?.names?.[side], robot.tick?.[side]);
  } else {
    drawPath(part(".arena"), card.geometry?.arena, robot);
  }
  drawNetwork(card);
}

function evolutionFacts(run) {
  const success = run.success === null ? "" : `success (%) ${(100 * run.success).toPrecision(3)}, `;
  const score = Number(run.score.toPrecision(4)); // as a number again, it has no trailing zeros
  const facts = [
    run.task,
    `generation ${withCommas(run.generation)}`,
    `best ${success}score ${score}`,
    `${run.seconds.toFixed(0)} s`,
  ];
  return facts.join(" · ");
}

function drawProgress(canvas, run) {
  // The curve is thinned, so it may lack the latest point.
  const history = [...run.curve, [run.evaluations, run.score, run.success]];
  const series = [{ label: "score", points: history.map(([evaluations, score]) => [evaluations, score]) }];
  if (run.success !== null) {
    series.push({ label: "success", points: history.map(([evaluations, , success]) => [evaluations, success]) });
  }
  const scores = history.map(([, score]) => score);
  Draw.chart(canvas, series, {
    right: Math.max(1, run.evaluations),
    bottom: Math.floor(Math.min(0, ...scores)),
    top: Math.ceil(Math.max(1, ...scores)),
    across: `0 to ${withCommas(run.evaluations)} evaluations`,
    up: "best so far",
  });
}

function fillEvolution(card) {
  const run = card.item;
  const badge = card.querySelector(".badge");
  say(badge, EVOLUTION_STATES[run.state] ?? run.state);
  badge.classList.toggle("live", run.state === "running");
  say(card.querySelector(".facts"), evolutionFacts(run));
  drawProgress(card.querySelector(".chart"), run);
}

function setUpRobot(card) {
  card.stop = new StopOrder(card, (robot) => ask("stop", robot, { method: "POST", keepalive: true }));
  card.querySelector(".stop").onclick = () => {
    card.stop.press();
    showSafety(card);
  };
}

const robots = new Slots(byId("robots"), byId("robot"), (robot) => `${robot.session} ${robot.name}`, setUpRobot);
const evolutions = new Slots(byId("evolutions"), byId("evolution"), (run) => run.name);
let linkTrouble = ""; // why no news of any robot can get here

function show(state) {
  const recorded = `${withCommas(state.recorded)} messages recorded in ${state.recording}`;
  const skipped = `${withCommas(state.junk)} junk and ${withCommas(state.oversized)} oversized skipped`;
  say(byId("about"), `${state.broker} · ${recorded} · ${skipped}`);
  const crowdNote = "There are too many live robots to give each a card. The others are recorded, but have no Stop here.";
  say(byId("crowd"), state.is_crowded ? crowdNote : "");
  const isEmpty = robots.cards.length === 0 && evolutions.cards.length === 0;
  say(byId("empty"), isEmpty ? `Nothing heard yet. Add --mqtt ${state.broker} to controller or evolver run.` : "");
  for (const card of robots.cards) fillRobot(card, state.robots);
  for (const card of evolutions.cards) fillEvolution(card);
}

function troubleOf(state) {
  if (!state) return "The monitor is not answering.";
  if (state.trouble) return `The monitor can't use the broker: ${state.trouble}.`;
  if (!state.connected) return "The monitor has not reached the broker yet.";
  return "";
}

async function refresh() {
  const state = await ask("state");
  setTimeout(refresh, state ? REFRESH_MS : RETRY_MS);
  linkTrouble = troubleOf(state);
  say(byId("trouble"), linkTrouble ? `${linkTrouble} What you see is old, and a Stop has to wait.` : "");
  if (!state) return;
  robots.update(state.robots);
  evolutions.update(state.evolutions);
  watchStops();
  show(state);
}

// This also runs on a timer of its own, so that it never waits for the monitor.
function watchStops() {
  for (const card of robots.cards) {
    card.stop.followUp();
    showSafety(card);
  }
  const isAlarming = document.querySelector('.stop-state[data-state="not confirmed"]') !== null;
  document.title = isAlarming ? "Stop not confirmed · GasNet monitor" : "GasNet monitor";
}

// Until the monitor has taken a stop, only this page knows of it.
addEventListener("beforeunload", (event) => {
  if (robots.cards.some((card) => card.stop.isUndelivered)) event.preventDefault();
});
setInterval(watchStops, REFRESH_MS);
refresh();
