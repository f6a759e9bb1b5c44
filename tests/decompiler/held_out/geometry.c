// Geometry, colour and pictures.
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "check.h"

typedef struct {
  float x, y;
} Vec2;
typedef struct {
  double x, y, z;
} Vec3;
typedef struct {
  float w, x, y, z;
} Quaternion;
typedef struct {
  int x, y, width, height;
} Box;
typedef struct {
  uint8_t r, g, b;
} Rgb;

#define VEC2 ((Vec2){REAL, REAL})
#define VEC3 ((Vec3){REAL, REAL, REAL})
#define QUATERNION ((Quaternion){REAL, REAL, REAL, REAL})
#define BOX ((Box){IN(-9, 9), IN(-9, 9), IN(1, 20), IN(1, 20)})

static double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

Vec3 reflect(Vec3 ray, Vec3 normal) {
  double twice = 2 * dot(ray, normal);
  return (Vec3){ray.x - twice * normal.x, ray.y - twice * normal.y, ray.z - twice * normal.z};
}
CHECK(reflect, SEE_OBJECT(f(VEC3, VEC3)))

double hit_sphere(const Vec3 *centre, const Vec3 *direction, double radius) {
  double a = dot(*direction, *direction), b = dot(*centre, *direction);
  double discriminant = b * b - a * (dot(*centre, *centre) - radius * radius);
  if (discriminant < 0 || a == 0) return -1;
  double near = (b - sqrt(discriminant)) / a;
  return near > 0 ? near : (b + sqrt(discriminant)) / a;
}
RETURNS(hit_sphere, (void *)DOUBLES(3), (void *)DOUBLES(3), REAL)

Quaternion compose(Quaternion p, Quaternion q) {
  Quaternion r;
  r.w = p.w * q.w - p.x * q.x - p.y * q.y - p.z * q.z;
  r.x = p.w * q.x + p.x * q.w + p.y * q.z - p.z * q.y;
  r.y = p.w * q.y - p.x * q.z + p.y * q.w + p.z * q.x;
  r.z = p.w * q.z + p.x * q.y - p.y * q.x + p.z * q.w;
  return r;
}
CHECK(compose, SEE_OBJECT(f(QUATERNION, QUATERNION)))

bool inside_polygon(const Vec2 *v, int count, Vec2 p) {
  bool inside = false;
  for (int i = 0; i < count; i++) {
    Vec2 a = v[i], b = v[(i + 1) % count];
    if ((a.y > p.y) != (b.y > p.y) && p.x < (b.x - a.x) * (p.y - a.y) / (b.y - a.y) + a.x) inside = !inside;
  }
  return inside;
}
RETURNS(inside_polygon, (void *)FLOATS(2 * n), n, VEC2)

float segment_distance(Vec2 p, Vec2 a, Vec2 b) {
  float dx = b.x - a.x, dy = b.y - a.y, length = dx * dx + dy * dy;
  float t = length > 0 ? ((p.x - a.x) * dx + (p.y - a.y) * dy) / length : 0;
  t = t < 0 ? 0 : t > 1 ? 1 : t;
  return hypotf(a.x + t * dx - p.x, a.y + t * dy - p.y);
}
RETURNS(segment_distance, VEC2, VEC2, VEC2)

Vec2 bezier_point(const Vec2 controls[4], float t) {
  Vec2 work[4];
  for (int i = 0; i < 4; i++) work[i] = controls[i];
  for (int level = 3; level > 0; level--)
    for (int i = 0; i < level; i++) {
      work[i].x += (work[i + 1].x - work[i].x) * t;
      work[i].y += (work[i + 1].y - work[i].y) * t;
    }
  return work[0];
}
CHECK(bezier_point, SEE_OBJECT(f((void *)FLOATS(8), n / 70.0f)))

Vec2 turn_about(Vec2 p, Vec2 pivot, float degrees) {
  float radians = degrees * (float)M_PI / 180, s = sinf(radians), c = cosf(radians);
  p.x -= pivot.x;
  p.y -= pivot.y;
  return (Vec2){pivot.x + p.x * c - p.y * s, pivot.y + p.x * s + p.y * c};
}
CHECK(turn_about, SEE_OBJECT(f(VEC2, VEC2, REAL)))

Box overlap(Box a, Box b) {
  int left = a.x > b.x ? a.x : b.x, top = a.y > b.y ? a.y : b.y;
  int right = a.x + a.width < b.x + b.width ? a.x + a.width : b.x + b.width;
  int bottom = a.y + a.height < b.y + b.height ? a.y + a.height : b.y + b.height;
  if (right <= left || bottom <= top) return (Box){0};
  return (Box){left, top, right - left, bottom - top};
}
CHECK(overlap, SEE_OBJECT(f(BOX, BOX)))

void letterbox(Box *picture, const Box *screen) {
  float scale = fminf((float)screen->width / picture->width, (float)screen->height / picture->height);
  picture->width *= scale;
  picture->height *= scale;
  picture->x = screen->x + (screen->width - picture->width) / 2;
  picture->y = screen->y + (screen->height - picture->height) / 2;
}
CHECK(letterbox, f(ARRAY(Box, 1, BOX), ARRAY(Box, 1, BOX)))

double heron(double a, double b, double c) {
  if (a + b <= c || a + c <= b || b + c <= a) return -1;
  double s = (a + b + c) / 2;
  return round(sqrt(s * (s - a) * (s - b) * (s - c)) * 100) / 100;
}
RETURNS(heron, IN(1, 20), IN(1, 20), IN(1, 200) / 10.0)

Rgb from_hsv(unsigned hue, uint8_t saturation, uint8_t value) {
  unsigned within = hue % 60 * 255 / 60;
  uint8_t p = value * (255 - saturation) / 255;
  uint8_t q = value * (255 - saturation * within / 255) / 255;
  uint8_t t = value * (255 - saturation * (255 - within) / 255) / 255;
  switch (hue / 60 % 6) {
    case 0: return (Rgb){value, t, p};
    case 1: return (Rgb){q, value, p};
    case 2: return (Rgb){p, value, t};
    case 3: return (Rgb){p, q, value};
    case 4: return (Rgb){t, p, value};
    default: return (Rgb){value, p, q};
  }
}
CHECK(from_hsv, SEE_OBJECT(f(ANY, ANY, ANY)))

static uint8_t clip(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

void from_yuv(const uint8_t *in, Rgb *out, int count) {
  for (int i = 0; i < count; i++, in += 3) {
    int y = 298 * (in[0] - 16) + 128, u = in[1] - 128, v = in[2] - 128;
    out[i].r = clip((y + 409 * v) >> 8);
    out[i].g = clip((y - 100 * u - 208 * v) >> 8);
    out[i].b = clip((y + 516 * u) >> 8);
  }
}
CHECK(from_yuv, f(BYTES(3 * n), BYTES(3 * n), n))

int nearest_colour(const Rgb *palette, int count, Rgb wanted) {
  int best = 0, least = 1 << 30;
  for (int i = 0; i < count && least; i++) {
    int gap = abs(palette[i].r - wanted.r) + 2 * abs(palette[i].g - wanted.g) + abs(palette[i].b - wanted.b);
    if (gap < least) least = gap, best = i;
  }
  return best;
}
RETURNS(nearest_colour, BYTES(3 * n), n, *(Rgb *)BYTES(3))

uint8_t encode_gamma(float linear) {
  if (!(linear > 0)) return 0;
  if (linear >= 1) return 255;
  float level = linear <= 0.0031308f ? 12.92f * linear : 1.055f * powf(linear, 1 / 2.4f) - 0.055f;
  return (uint8_t)(level * 255 + 0.5f);
}
RETURNS(encode_gamma, ANY_REAL / 800)

void undo_paeth(uint8_t *row, const uint8_t *above, size_t width) {
  for (size_t i = 0; i < width; i++) {
    int a = i ? row[i - 1] : 0, b = above[i], c = i ? above[i - 1] : 0;
    int pa = abs(b - c), pb = abs(a - c), pc = abs(a + b - 2 * c);
    row[i] += pa <= pb && pa <= pc ? a : pb <= pc ? b : c;
  }
}
CHECK(undo_paeth, f(BYTES(n), BYTES(n), n))

void halve_image(const uint8_t *in, int width, int height, ptrdiff_t stride, uint8_t *out) {
  for (int y = 0; y + 1 < height; y += 2, in += 2 * stride)
    for (int x = 0; x + 1 < width; x += 2)
      *out++ = (in[x] + in[x + 1] + in[x + stride] + in[x + stride + 1] + 2) / 4;
}
CHECK(halve_image, f(BYTES(400), n, IN(0, 5), 80, BYTES(80)))

void dither_row(const uint8_t *grey, uint8_t *bits, unsigned width) {
  int error = 0;
  for (unsigned x = 0; x < width; x++) {
    error += grey[x];
    if (error >= 128) {
      bits[x / 8] |= 0x80 >> x % 8;
      error -= 255;
    } else {
      bits[x / 8] &= ~(0x80 >> x % 8);
    }
  }
}
CHECK(dither_row, f(BYTES(n), BYTES(9), n))

void draw_circle(char canvas[17][17], int radius, char ink) {
  for (int x = radius, y = 0, error = 1 - radius; x >= y; y++) {
    canvas[8 + y][8 + x] = canvas[8 + y][8 - x] = canvas[8 - y][8 + x] = canvas[8 - y][8 - x] = ink;
    canvas[8 + x][8 + y] = canvas[8 + x][8 - y] = canvas[8 - x][8 + y] = canvas[8 - x][8 - y] = ink;
    error += error < 0 ? 2 * y + 3 : 2 * (y - --x) + 3;
  }
}
CHECK(draw_circle, f(BYTES(289), IN(0, 8), ANY))

uint64_t hilbert_index(uint32_t side, uint32_t x, uint32_t y) {
  uint64_t index = 0;
  for (uint32_t s = side / 2; s; s /= 2) {
    bool right = x & s, up = y & s;
    index += (uint64_t)s * s * ((3 * right) ^ up);
    if (up) continue;
    uint32_t old = right ? side - 1 - x : x;
    x = right ? side - 1 - y : y;
    y = old;
  }
  return index;
}
RETURNS(hilbert_index, 1u << n % 32, ANY, ANY)

int bounce(Vec2 *position, Vec2 *speed, float seconds, float wall) {
  int hits = 0;
  speed->y -= 9.81f * seconds;
  position->x += speed->x * seconds;
  position->y += speed->y * seconds;
  if (fabsf(position->x) > wall) {
    position->x = copysignf(wall, position->x);
    speed->x = -speed->x;
    hits |= 1;
  }
  if (position->y < 0) {
    position->y = 0;
    speed->y *= -0.8f;
    hits |= 2;
  }
  return hits;
}
RETURNS(bounce, (void *)FLOATS(2), (void *)FLOATS(2), n / 60.0f, IN(1, 800))
