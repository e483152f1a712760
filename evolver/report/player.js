// The SVG is stored once, as the image.
for (const link of document.querySelectorAll('a[download$=".svg"]')) link.href = link.closest("figure").querySelector("img").src;

const PAINTERS = {
  gantry(canvas, replay, trial, frame) {
    const [x, y, heading] = trial.poses[frame];
    Draw.arena(canvas("arena"), replay.arena, trial.layout, [trial.poses.slice(0, frame + 1)], { x, y, heading });
    Draw.pixels(canvas("pixels"), replay.network, trial.pixels[frame], trial.shapes[frame]);
    Draw.network(canvas("network"), replay.network, trial.outputs[frame], trial.gases[frame]);
    return `${trial.seconds[frame].toFixed(1)} s`;
  },
  crayfish(canvas, replay, life, frame) {
    const recent = (places) => places.slice(Math.max(0, frame - replay.trail), frame + 1);
    Draw.pond(canvas("pond"), replay, recent(life.crayfish), recent(life.predator), life.food[frame]);
    Draw.bars(canvas("activations"), replay.behaviours, life.activations[frame], life.choices[frame], replay.scale);
    const points = life.energy.slice(0, frame + 1).map((energy, index) => [life.steps[index], energy]), last = life.steps.at(-1);
    Draw.chart(canvas("energy"), [{ label: "", points }], { right: last, top: Math.ceil(Math.max(...life.energy)), across: `steps 0 to ${last}`, up: "energy" });
    return `step ${life.steps[frame]}, ${life.choices[frame]}${life.contexts ? `, in context ${life.contexts[frame]}` : ""}`;
  },
};

for (const player of document.querySelectorAll(".player")) {
  const part = (selector) => player.querySelector(selector);
  const replay = JSON.parse(part("script").textContent), slider = part("input"), choice = part("select");
  const trial = () => replay.trials[choice.selectedIndex];
  let timer = null;

  const paint = () => {
    slider.max = trial().seconds.length - 1;
    part("output").textContent = PAINTERS[replay.world]((name) => part(`canvas.${name}`), replay, trial(), +slider.value);
  };
  const pause = () => {
    clearTimeout(timer);
    timer = null;
    part("button").textContent = "Play";
  };
  const playOn = () => {
    paint();
    const frame = +slider.value, { seconds } = trial();
    if (frame + 1 >= seconds.length) return pause();
    timer = setTimeout(() => { slider.stepUp(); playOn(); }, 1000 * (seconds[frame + 1] - seconds[frame]));
  };

  part("button").onclick = () => {
    if (timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    part("button").textContent = "Pause";
    playOn();
  };
  slider.oninput = () => { pause(); paint(); };
  choice.onchange = () => { pause(); slider.value = 0; paint(); };
  addEventListener("resize", paint);
  paint();
}
