/** Shows amounts as a reader with a calculator expects them: each list adds up, and one amount looks the same twice. */
import { CHARGE_PLACES, formatUsd, Money, sumMoney } from './money';

/** Rounds everything to one place: cents, or finer when the largest total is under a dollar. */
export class Amounts {
  private readonly places: number;
  private readonly step: Money;
  /** How each exact amount was rounded. Null where equal parts of one list had to differ. */
  private readonly settled = new Map<string, Money | null>();

  constructor(largest: Money) {
    this.places = largest.isZero() ? 2 : Math.min(CHARGE_PLACES, Math.max(2, 2 - largest.e));
    this.step = new Money(10).pow(-this.places);
  }

  round(amount: Money): Money {
    return this.settled.get(amount.toString()) ?? amount.toDecimalPlaces(this.places);
  }

  /** `shown` is the amount as `apportion` rounded it. */
  format(amount: Money, shown = this.round(amount)): string {
    if (amount.isZero()) return formatUsd(amount);
    return shown.isZero() ? `<${formatUsd(this.step, this.places)}` : formatUsd(shown, this.places);
  }

  /** Rounds each part up or down so that they add up to their rounded sum, and as earlier lists did if that allows. */
  apportion(parts: readonly Money[]): Money[] {
    const shown = parts.map((part) => part.toDecimalPlaces(this.places, Money.ROUND_DOWN));
    const missingSteps = this.round(sumMoney(parts)).minus(sumMoney(shown)).div(this.step).toNumber();
    const claims = parts.flatMap((part, i) => {
      const rest = part.minus(shown[i]!);
      return rest.isZero() ? [] : { i, rest, earlier: this.settled.get(part.toString())?.cmp(part) ?? 0 };
    });
    claims.sort((a, b) => b.earlier - a.earlier || b.rest.cmp(a.rest));
    for (const { i } of claims.slice(0, missingSteps)) shown[i] = shown[i]!.plus(this.step);

    const fresh = new Map<string, Money | null>();
    for (const [i, part] of parts.entries()) {
      const key = part.toString();
      if (!this.settled.has(key)) fresh.set(key, !fresh.has(key) || fresh.get(key)?.eq(shown[i]!) ? shown[i]! : null);
    }
    for (const [key, amount] of fresh) this.settled.set(key, amount);
    return shown;
  }

  formatAll(parts: readonly Money[]): string[] {
    return this.apportion(parts).map((shown, i) => this.format(parts[i]!, shown));
  }
}
