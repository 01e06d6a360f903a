#version 450
layout(binding = 0) uniform texture2D image;
layout(binding = 1) uniform sampler filtering;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
vec4 twice(vec4 v) { return v + v; }
vec4 fetch(texture2D t, vec2 at) {
  if (at.x < 0.) return vec4(0);
  return textureLodOffset(sampler2D(t, filtering), at, 1., ivec2(1, 2));
}
void main() { colour = twice(fetch(image, uv)); }
