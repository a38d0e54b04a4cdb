// The browser's half of ClickBoard: it turns clicks into points, and shows the picture that Python sends back.

const REACH = 7; // pixels; a click this close to a point removes it

function render({ model, el }) {
  const { pixels, axes, window: [[left, right], [bottom, top]] } = model.get("geometry");
  const group = `class-${Math.random()}`;
  el.innerHTML = `
    <div style="display: flex; flex-wrap: wrap; gap: 0 1em; max-width: ${pixels[0]}px">
      Click to add
      <label><input type="radio" name="${group}" value="1" checked> y = +1</label>
      <label><input type="radio" name="${group}" value="-1"> y = −1</label>
      <small>Shift-click adds the other class. Click a point to remove it.</small>
    </div>
    <img alt="The points and the SVM's boundary" draggable="false"
         style="width: ${pixels[0]}px; max-width: 100%; cursor: crosshair; user-select: none">`;
  const image = el.querySelector("img");

  function showPicture() {
    const picture = model.get("picture");
    if (!picture?.byteLength) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([picture], { type: "image/png" }));
  }

  image.addEventListener("click", (event) => {
    const box = image.getBoundingClientRect();
    const zoom = box.width / pixels[0];
    const across = ((event.clientX - box.left) / zoom - axes[0]) / axes[2];
    const up = ((box.bottom - event.clientY) / zoom - axes[1]) / axes[3];
    if (Math.min(across, up) < 0 || Math.max(across, up) > 1) return;

    const x = left + across * (right - left);
    const y = bottom + up * (top - bottom);
    const points = model.get("points");
    const pixelsAway = points.map(([px, py]) => (Math.hypot(px - x, py - y) * axes[2]) / (right - left));
    const nearest = pixelsAway.indexOf(Math.min(...pixelsAway));
    if (pixelsAway[nearest] <= REACH) {
      model.set("points", points.filter((_, index) => index !== nearest));
    } else {
      const label = Number(el.querySelector("input:checked").value) * (event.shiftKey ? -1 : 1);
      model.set("points", [...points, [Number(x.toFixed(2)), Number(y.toFixed(2)), label]]);
    }
    model.save_changes();
  });

  model.on("change:picture", showPicture);
  showPicture();
}

export default { render };
