import fc from 'fast-check';
import { Money, sumMoney } from '../../layers/cost/money';
import { Amounts } from '../../layers/cost/rounding';

const money = (...amounts) => amounts.map((amount) => new Money(amount));

test('an amount is rounded in a later list as it was in an earlier one', () => {
  const amounts = new Amounts(new Money(10));
  expect(amounts.formatAll(money(1.004, 2.003, 3.003))).toEqual(['$1.01', '$2.00', '$3.00']);
  expect(amounts.formatAll(money(1.004, 5.006))).toEqual(['$1.01', '$5.00']);
  expect(amounts.format(new Money(1.004))).toBe('$1.01');
});

test('however a total is divided, the parts add up to it and each is within a cent', () => {
  const charge = fc.record({ mills: fc.nat(3000), owners: fc.array(fc.nat(3), { minLength: 3, maxLength: 3 }) });
  fc.assert(
    fc.property(fc.array(charge, { maxLength: 8 }), (charges) => {
      const sumOf = (some) => sumMoney(some.map(({ mills }) => new Money(mills).div(1000)));
      const amounts = new Amounts(new Money(10));
      for (const list of [0, 1, 2]) {
        const parts = [0, 1, 2, 3].map((owner) => sumOf(charges.filter(({ owners }) => owners[list] === owner)));
        const shown = amounts.apportion(parts);
        expect(sumMoney(shown).toFixed(2)).toBe(sumOf(charges).toFixed(2));
        expect(shown.filter((each, i) => each.minus(parts[i]).abs().gte(0.01))).toEqual([]);
      }
    }),
  );
});
