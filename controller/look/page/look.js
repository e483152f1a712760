// The page of `controller look`. It asks for the state again and again, and draws it.

const POLL_MS = 80;
const RETRY_MS = 1000;
const PATIENCE_MS = 3000;
const RECENT_MS = 1000; // the thick arrow is the mean over this long
const SLIGHT = 0.15; // a smaller share of full speed or turn isn't put into words
const ARROW_REACH = 136; // at full speed, in the canvas's pixels
const WHEEL_WORDS = { 1: "forward", 0: "still", "-1": "back" };
const ORANGE = "#ff8c00";
const BLUE = "#0072b2";
const GREY = "#5b6675";

const element = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let recent = [];

// Text is left alone unless it has changed, so that it can be selected and copied.
function write(id, text) {
  if (element(id).textContent !== String(text)) element(id).textContent = text;
}

function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function greyFor(reading) {
  const level = Math.round(255 * reading);
  return `rgb(${level} ${level} ${level})`;
}

function drawPicture(image, state) {
  const canvas = element("picture");
  const [width, height] = state.size;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round((canvas.width * height) / width);
  const pen = canvas.getContext("2d");
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  const zoom = canvas.width / width;
  pen.font = `bold ${13 * devicePixelRatio}px system-ui, sans-serif`;
  pen.lineWidth = 2 * devicePixelRatio;
  for (const pixel of state.brain?.pixels ?? []) {
    const [left, top, side] = pixel.box.map((length) => length * zoom);
    pen.fillStyle = greyFor(pixel.reads);
    pen.fillRect(left, top, side, side);
    pen.strokeStyle = ORANGE;
    pen.strokeRect(left, top, side, side);
    const labelLeft = left + side + 2 * pen.lineWidth;
    pen.strokeStyle = "black";
    pen.strokeText(pixel.node, labelLeft, top + side);
    pen.fillStyle = ORANGE;
    pen.fillText(pixel.node, labelLeft, top + side);
  }
}

// As on a joystick, up is forward and to the left is a left turn.
function drawArrow(pen, { speed, turn }, colour, thickness) {
  const length = ARROW_REACH * Math.hypot(speed, turn);
  if (length < 1) return;
  const barb = Math.min(22, length);
  pen.save();
  pen.rotate(-Math.atan2(turn, speed));
  Object.assign(pen, { strokeStyle: colour, lineWidth: thickness, lineCap: "round", lineJoin: "round" });
  pen.beginPath();
  pen.moveTo(0, 0);
  pen.lineTo(0, -length);
  pen.moveTo(-0.7 * barb, barb - length);
  pen.lineTo(0, -length);
  pen.lineTo(0.7 * barb, barb - length);
  pen.stroke();
  pen.restore();
}

function drawDial(brain, mean) {
  const canvas = element("arrow");
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.translate(canvas.width / 2, canvas.height / 2);
  pen.fillStyle = "#eef1f5";
  pen.arc(0, 0, ARROW_REACH, 0, 2 * Math.PI);
  pen.fill();
  Object.assign(pen, { fillStyle: GREY, font: "24px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  const rim = ARROW_REACH + 18;
  pen.fillText("forward", 0, -rim);
  pen.fillText("back", 0, rim);
  pen.fillText("↺", -rim, 0);
  pen.fillText("↻", rim, 0);
  drawArrow(pen, mean, BLUE, 12);
  drawArrow(pen, brain, ORANGE, 3);
}

function inWords({ speed, turn }) {
  const words = [];
  if (Math.abs(speed) >= SLIGHT) words.push(speed > 0 ? "forward" : "back");
  if (Math.abs(turn) >= SLIGHT) words.push(turn > 0 ? "turn left" : "turn right");
  return words.join(", ") || "stand still";
}

function meanOfRecent(brain) {
  const now = performance.now();
  recent = [...recent.filter(({ at }) => now - at < RECENT_MS), { at: now, ...brain }];
  const mean = (name) => recent.reduce((sum, tick) => sum + tick[name], 0) / recent.length;
  return { speed: mean("speed"), turn: mean("turn") };
}

function showBrain(brain) {
  element("brain").hidden = !brain;
  if (!brain) return;
  const mean = meanOfRecent(brain);
  drawDial(brain, mean);
  write("action", inWords(mean));
  const [left, right] = brain.wheels;
  write("ticks", `Tick ${brain.ticks}\nleft wheel: ${WHEEL_WORDS[left]}\nright wheel: ${WHEEL_WORDS[right]}`);
  const readings = brain.pixels.map((pixel) => {
    const swatch = make("span", "swatch");
    swatch.style.background = greyFor(pixel.reads);
    const reading = make("span", "", `node ${pixel.node}: ${pixel.reads.toFixed(2)}`);
    reading.prepend(swatch);
    return reading;
  });
  element("pixels").replaceChildren(...(readings.length ? readings : ["This genome looks at none."]));
}

function showLight(state) {
  for (const surface of ["paper", "card"]) {
    write(surface, state[surface] ?? "?");
    element(`${surface}-bar`).value = state[surface] ?? 0;
  }
  write("white", Math.round(state.white));
  write("white-origin", state.white_origin);
  write("sharpness", state.sharpness);
  element("forget").hidden = !state.has_clicks;
  const advice = state.advice.map((text) => make("p", "warning", text));
  element("advice").replaceChildren(...(advice.length ? advice : [make("p", "", "The light is good.")]));
}

function showTrouble(trouble) {
  write("status", trouble ? "not live" : "live");
  element("status").classList.toggle("live", !trouble);
  element("picture").classList.toggle("stale", Boolean(trouble));
  element("trouble").hidden = !trouble;
  write("trouble", trouble ? `This picture is old: ${trouble}.` : "");
}

async function refresh() {
  const response = await fetch("state", { signal: AbortSignal.timeout(PATIENCE_MS) });
  const state = await response.json();
  const image = new Image();
  image.src = state.picture;
  await image.decode();
  drawPicture(image, state);
  showBrain(state.brain);
  showLight(state);
  showTrouble(state.trouble);
  write("targets", state.targets);
  write("about", `${state.camera} ${state.genome}`);
}

// If this fails, so does the next refresh, which says so.
const post = (path) => fetch(path, { method: "POST" }).catch(() => {});

element("reset").onclick = () => post("reset");
element("forget").onclick = () => post("forget");
element("picture").onclick = (event) => {
  const surface = document.querySelector("[name=surface]:checked").value;
  const across = event.offsetX / event.target.clientWidth;
  const down = event.offsetY / event.target.clientHeight;
  post(`${surface}?across=${across}&down=${down}`);
};

while (true) {
  try {
    await refresh();
    await pause(POLL_MS);
  } catch {
    showTrouble("`controller look` has ended, or can't be reached");
    await pause(RETRY_MS);
  }
}
