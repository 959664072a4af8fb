// Plays the confusion matrix. A frame is one byte for each cell: the side of its square.
const player = document.getElementById("movie");
if (player) {
  const { size, ruled, ticks, captions, sides, interval } = JSON.parse(player.dataset.movie);
  const [canvas, button, slider, output] = player.querySelectorAll("canvas, button, input, output");
  const bytes = atob(sides), last = captions.length - 1, pen = canvas.getContext("2d");
  const page = getComputedStyle(player), colour = (name) => page.getPropertyValue(`--${name}`);
  const WIDTH = 480, HEIGHT = 360, SHARPNESS = 3, FINAL_PAUSE = 2000, SLANT = -0.87;

  canvas.width = WIDTH * SHARPNESS;
  canvas.height = HEIGHT * SHARPNESS;
  pen.scale(SHARPNESS, SHARPNESS);
  pen.font = `14.5px ${page.fontFamily}`;
  pen.textBaseline = "middle";
  const widest = Math.max(...ticks.map(([, name]) => pen.measureText(name).width));
  const crowded = (widest + 4) * ticks.length > 300;
  const span = Math.min(HEIGHT - (crowded ? 0.77 * widest + 40 : 48), WIDTH - widest - 40);
  const cell = span / size, left = (WIDTH - span + widest + 30) / 2;

  function write(text, x, y, align, angle = 0) {
    pen.save();
    pen.translate(x, y);
    pen.rotate(angle);
    pen.textAlign = align;
    pen.fillText(text, 0, 0);
    pen.restore();
  }

  function show(frame) {
    slider.value = frame;
    output.textContent = captions[frame];
    pen.clearRect(0, 0, WIDTH, HEIGHT);
    pen.fillStyle = colour("muted");
    write("Truth", left - widest - 22, span / 2, "center", -Math.PI / 2);
    write("Taken for", left + span / 2, HEIGHT - 10, "center");
    for (const [place, name] of ticks) {
      const middle = (place + 0.5) * cell;
      write(name, left - 7, Math.max(7, middle), "right");
      if (crowded) write(name, left + middle, span + 9, "right", SLANT);
      else write(name, left + middle, span + 15, "center");
    }
    pen.fillStyle = colour("paper");
    for (let edge = 0; edge <= size; edge += ruled ? 1 : size) {
      pen.fillRect(left, edge * cell, span, 1.3);
      pen.fillRect(left + edge * cell, 0, 1.3, span);
    }
    const [right, wrong] = [colour("blue"), colour("orange")];
    for (let row = 0; row < size; row++) {
      for (let column = 0; column < size; column++) {
        const side = (cell * bytes.charCodeAt((frame * size + row) * size + column)) / 255;
        const inset = (cell - side) / 2 + 0.65;
        pen.fillStyle = row === column ? right : wrong;
        pen.fillRect(left + column * cell + inset, row * cell + inset, side, side);
      }
    }
  }

  let timer = null;
  function play() {
    const frame = (slider.valueAsNumber + 1) % captions.length;
    show(frame);
    button.textContent = "Pause";
    timer = setTimeout(play, frame === last ? FINAL_PAUSE : interval);
  }
  function pause() {
    clearTimeout(timer);
    timer = null;
    button.textContent = "Play";
  }

  slider.max = last;
  button.addEventListener("click", () => (timer === null ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  show(last);
  if (!matchMedia("(prefers-reduced-motion: reduce)").matches) play();
}
