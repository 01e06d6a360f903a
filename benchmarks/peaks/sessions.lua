-- Sessions that expire together, beside a catalogue that stays. SIZE and SEED are in the environment.
local size = tonumber(os.getenv("SIZE"))
math.randomseed(tonumber(os.getenv("SEED")))

local function text(least, most)
  return string.rep("x", math.random(least, most))
end

local sessions, catalogue = {}, {}
for id = 1, size do
  sessions["s" .. id] = { agent = text(50, 120), cart = { id, math.random(9) } }
  if id % 10 == 0 then
    catalogue[#catalogue + 1] = { title = text(50, 120), tags = { "new", id % 50 } }
  end
end
for key in pairs(sessions) do
  sessions[key] = nil
end
collectgarbage()

local printed = 0
for _ = 1, size do
  local item = catalogue[math.random(#catalogue)]
  printed = printed + #string.format("%s (%d)", item.title, item.tags[2])
end
collectgarbage()
print(printed .. " characters\nresting")
io.stdout:flush()
os.execute("sleep 4")
