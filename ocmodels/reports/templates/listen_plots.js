// The waveform, the spectrogram and the time axis of one recording. They are drawn when it is
// shown, so that a page with thousands of recordings holds no pictures.

const WINDOW_SECONDS = 0.02;
const MAX_SHOWN_HZ = 8000;
const DYNAMIC_RANGE_DB = 65;
const PRE_EMPHASIS = 0.97;
const MAX_COLUMNS = 1000;
const MIN_PIXELS_A_TICK = 60;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];

// Clears a canvas, and gives a pen that counts in the page's pixels.
function prepare(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "top";
  return { pen, width, height };
}

function label(pen, text, x, y) {
  pen.fillStyle = "#ffffffd0";
  pen.fillRect(x, y, pen.measureText(text).width + 6, 15);
  pen.fillStyle = "#1c1c1c";
  pen.fillText(text, x + 3, y + 2);
}

function drawWaveform(canvas, samples, peak, caption) {
  const { pen, width, height } = prepare(canvas);
  const scale = (0.46 * height) / peak;
  pen.fillStyle = "#c8c8c8";
  pen.fillRect(0, height / 2, width, 1);
  pen.fillStyle = "#005a8f";
  for (let x = 0; x < width; x++) {
    const first = Math.floor((x * samples.length) / width);
    const end = Math.ceil(((x + 1) * samples.length) / width);
    let low = samples[first];
    let high = low;
    for (let place = first; place < end; place++) {
      low = Math.min(low, samples[place]);
      high = Math.max(high, samples[place]);
    }
    pen.fillRect(x, height / 2 - high * scale, 1, Math.max((high - low) * scale, 1));
  }
  label(pen, caption, 0, 0);
}

// The radix-2 fast Fourier transform, for one size that is a power of two.
class Fourier {
  constructor(size) {
    this.size = size;
    this.real = new Float32Array(size);
    this.imaginary = new Float32Array(size);
    const angles = Float64Array.from({ length: size / 2 }, (_, k) => (-2 * Math.PI * k) / size);
    this.cosines = angles.map(Math.cos);
    this.sines = angles.map(Math.sin);
    this.reversed = new Uint32Array(size);
    for (let k = 1; k < size; k++) {
      this.reversed[k] = (this.reversed[k >> 1] >> 1) | (k & 1 ? size >> 1 : 0);
    }
  }

  transform(frame) {
    const { size, real, imaginary, cosines, sines, reversed } = this;
    for (let k = 0; k < size; k++) real[reversed[k]] = frame[k];
    imaginary.fill(0);
    for (let half = 1; half < size; half *= 2) {
      const stride = size / (2 * half);
      for (let k = 0; k < half; k++) {
        const cosine = cosines[k * stride];
        const sine = sines[k * stride];
        for (let even = k; even < size; even += 2 * half) {
          const odd = even + half;
          const turnedReal = real[odd] * cosine - imaginary[odd] * sine;
          const turnedImaginary = real[odd] * sine + imaginary[odd] * cosine;
          real[odd] = real[even] - turnedReal;
          imaginary[odd] = imaginary[even] - turnedImaginary;
          real[even] += turnedReal;
          imaginary[even] += turnedImaginary;
        }
      }
    }
  }

  power(bin) {
    return this.real[bin] ** 2 + this.imaginary[bin] ** 2;
  }
}

// Levels in dB, row by row from the highest frequency down.
function spectrogram(samples, sampleRate, columns, topHz) {
  const length = Math.round(WINDOW_SECONDS * sampleRate);
  const hann = Float32Array.from({ length }, (_, k) => Math.sin((Math.PI * k) / length) ** 2);
  const fourier = new Fourier(2 ** Math.ceil(Math.log2(length)));
  const rows = Math.round((topHz / sampleRate) * fourier.size);
  const frame = new Float32Array(fourier.size);
  const levels = new Float32Array(rows * columns);
  for (let column = 0; column < columns; column++) {
    const first = Math.round(((column + 0.5) * samples.length) / columns - length / 2);
    for (let k = 0; k < length; k++) {
      const place = first + k;
      const isInside = place > 0 && place < samples.length;
      frame[k] = isInside ? hann[k] * (samples[place] - PRE_EMPHASIS * samples[place - 1]) : 0;
    }
    fourier.transform(frame);
    for (let row = 0; row < rows; row++) {
      levels[row * columns + column] = 10 * Math.log10(fourier.power(rows - row) + 1e-20);
    }
  }
  return { levels, rows };
}

function drawSpectrogram(canvas, buffer, recordedRate) {
  const { pen, width, height } = prepare(canvas);
  const topHz = Math.min(MAX_SHOWN_HZ, recordedRate / 2, buffer.sampleRate / 2);
  const columns = Math.min(width, MAX_COLUMNS);
  const { levels, rows } = spectrogram(buffer.getChannelData(0), buffer.sampleRate, columns, topHz);
  const highest = levels.reduce((a, b) => Math.max(a, b));
  const image = new ImageData(columns, rows);
  const pixels = image.data;
  for (let place = 0; place < levels.length; place++) {
    pixels[4 * place + 3] = 255 * (1 + (levels[place] - highest) / DYNAMIC_RANGE_DB);
  }
  const small = make("canvas", { width: columns, height: rows });
  small.getContext("2d").putImageData(image, 0, 0);
  pen.drawImage(small, 0, 0, width, height);
  for (let hz = 2000; hz <= topHz; hz += 2000) {
    label(pen, `${hz / 1000} kHz`, 0, Math.max(height * (1 - hz / topHz) - 7, 0));
  }
}

// The words, as a tier in Praat shows them, and the seconds under them.
function drawAxis(canvas, seconds, spokenWords) {
  const { pen, width, height } = prepare(canvas);
  const pixelsASecond = width / seconds;
  for (const { word, start, end } of spokenWords) {
    const left = start * pixelsASecond;
    const room = (end - start) * pixelsASecond;
    pen.fillStyle = "#dcedf7";
    pen.fillRect(left + 0.5, 1, Math.max(room - 1, 0), 20);
    pen.fillStyle = "#1c1c1c";
    const needed = pen.measureText(word).width;
    if (needed < room) pen.fillText(word, left + (room - needed) / 2, 5);
  }
  const step = TICK_SECONDS.find((tick) => tick * pixelsASecond >= MIN_PIXELS_A_TICK) ?? seconds;
  pen.fillStyle = "#555";
  for (let tick = 0; tick * step < seconds; tick++) {
    const x = tick * step * pixelsASecond;
    pen.fillRect(x, height - 20, 1, 20);
    pen.fillText(`${Number((tick * step).toFixed(1))} s`, x + 4, height - 16);
  }
}
