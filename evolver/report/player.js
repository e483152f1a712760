// Plays a report's replay. The task's own script has defined paintFrame.
(() => {
  const player = document.querySelector(".player");
  const part = (selector) => player.querySelector(selector);
  const replay = JSON.parse(part("script").textContent);
  const slider = part("input");
  const choice = part("select");
  const button = part("button");
  const chosenTrial = () => replay.trials[choice.selectedIndex];
  let timer = null;

  function paint() {
    slider.max = chosenTrial().seconds.length - 1;
    const canvasNamed = (name) => part(`canvas.${name}`);
    part("output").textContent = paintFrame(canvasNamed, replay, chosenTrial(), Number(slider.value));
  }

  function pause() {
    clearTimeout(timer);
    timer = null;
    button.textContent = "Play";
  }

  function playOn() {
    paint();
    const frame = Number(slider.value);
    const { seconds } = chosenTrial();
    if (frame + 1 >= seconds.length) return pause();
    const wait = 1000 * (seconds[frame + 1] - seconds[frame]);
    timer = setTimeout(() => {
      slider.stepUp();
      playOn();
    }, wait);
  }

  button.onclick = () => {
    if (timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    playOn();
  };
  slider.oninput = () => {
    pause();
    paint();
  };
  choice.onchange = () => {
    pause();
    slider.value = 0;
    paint();
  };
  addEventListener("resize", paint);
  paint();
})();
