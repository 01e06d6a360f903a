// Sessions that expire together, beside a catalogue that stays.
// run.sh puts SIZE and SEED before this text.
let state = SEED;
let sessions = #{};
let catalogue = [];
for id in 0..SIZE {
    state = (state * 1103515245 + 12345) % 2147483648;
    sessions[`s${id}`] = #{ agent: `Browser ${state} on a computer`, cart: [id, state % 9] };
    if id % 10 == 0 {
        catalogue.push(#{ title: `Item ${state} of the catalogue`, tags: ["new", id % 50] });
    }
}
sessions.clear();

let printed = 0;
for request in 0..SIZE {
    state = (state * 1103515245 + 12345) % 2147483648;
    let item = catalogue[state / 256 % catalogue.len];
    printed += `${item.title} (${item.tags[1]})`.len;
}
print(`${printed} characters`);
print("resting");
sleep(4);
