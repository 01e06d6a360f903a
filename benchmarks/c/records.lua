-- Keeps SIZE records, and looks a few of them up while it churns through trees and strings.
local records = {}
for id = 1, tonumber(os.getenv("SIZE")) do
  records[id] = { id = id, name = "item" .. id, tags = { "a" .. id, "b" } }
end

local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local total = 0
for round = 1, 4000 do
  tree(9)
  local words = {}
  for word in ("the quick brown fox " .. round):rep(30):gmatch("%w+") do
    words[#words + 1] = word:upper()
  end
  total = total + #table.concat(words, ",") + #records[round * 37 % #records + 1].name
end
print(total, #records)
