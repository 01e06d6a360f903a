// A shop's back end: it loads its customers, then takes their orders. An order reads and changes
// the account, and one in five hundred also prints an invoice from the customer's details.
// run.sh puts CUSTOMERS and SEED before this text.
let state = SEED;
let accounts = [];
for id in 0..CUSTOMERS {
    accounts.push(#{
        balance: 0,
        discount: id % 7,
        details: #{
            name: `Customer ${id}`,
            address: #{ street: `${id % 300} Mill Lane`, town: `Town ${id % 900}` },
            contact: #{ mail: `customer${id}@shop.example`, phone: `555 ${id}` },
        },
    });
}

let printed = 0;
for order in 0..CUSTOMERS * 25 {
    state = (state * 1103515245 + 12345) % 2147483648;
    let id = state / 256 % CUSTOMERS;
    let basket = [state % 90, state % 40, 5];
    accounts[id].balance += basket[0] + basket[1] + basket[2] - accounts[id].discount;
    if order % 500 == 0 {
        let details = accounts[id].details;
        printed += `${details.name}, ${details.address.town}: ${accounts[id].balance}`.len;
    }
}
print(`${printed} characters of invoices`);
