import type { Random } from "./random.js";

const words = (text: string): string[] => text.trim().split(/\s+/);

/** For each format: a valid string first, then some on both sides of its edges. */
// prettier-ignore
export const formatStrings: Readonly<Record<string, readonly string[]>> = {
  byte: [...words("aGk= aGVsbG8h aGk aG== a=== ab+/ ab-_ ===="), "aGk=\n"],
  date: words("2030-01-31 2024-02-29 2023-02-29 1900-02-29 0000-01-01 2030-1-31 2030-13-01"),
  "date-time": [...words(`2030-01-31T12:00:00Z 2030-01-31T12:00:00.123456789+01:00 2030-01-31t12:00:00z
    2030-01-31T12:00:00 2030-01-31T12:00:00+0100 2030-01-31T12:00:00+99:99 2030-02-30T12:00:00Z
    2030-01-31T24:00:00Z 2030-01-31T12:00:60Z 2030-01-31T12:00:00,5Z 1969-12-31T23:59:59.5-08:00`), "2030-01-31 12:00:00Z"],
  duration: [...words("1h30m -1.5s 0 5 1d P1D .5h 1.h 10ms 3µs 2w 9999999h 99999999999999999999s"), "1 week", "x 3 days y"],
  uri: [...words(`https://example.com/a /a a:b a/b * //host/p http://u:p@host:80/a%20b?k=v&k=w&j#f http://[::1]:8080/
    http://host:port/ http://host/%zz http://ho%41st/ mailto:a@b ftp://h/é?a=1;b=2&c=d+e HTTP://Host http://host#f`), "http://a b/", "/a b"],
  email: [...words(`a@example.com a@b a.b+c@d a..b@c @b a@ "a,b"@c <a@b> a@b,c@d é@ü a@[192.0.2.1]`), "A B <a@b>", "a@b (c)"],
  hostname: words("api.example.com a a.b a_b a-b ab-c -a.com a-.com a.b1 é.example example.com. 192.0.2.1"),
  ipv4: words("192.0.2.1 010.0.0.1 ::ffff:192.0.2.1 256.0.0.1 192.0.2 0.0.0.0 127.0.0.1 224.0.0.1 169.254.0.1 255.255.255.255"),
  ipv6: words("2001:db8::1 :: ::1 1::2::3 fe80::1%eth0 fe80::1 ff02::1 2001:DB8:0:0:1:0:0:1 1:2:3:4:5:6:7:: 00001:: ::192.0.2.1"),
  cidr: words("192.0.2.0/24 192.0.2.7/24 192.0.2.0/33 192.0.2.0/024 2001:db8::/32 0.0.0.0/0 010.0.0.0/8 ::ffff:192.0.2.0/120"),
  mac: words("00:00:5e:00:53:01 00-00-5E-00-53-01 0000.5e00.5301 00:00:5e:00:53 00:00-5e:00:53:01 02:00:5e:10:00:00:00:01"),
  uuid: words("123e4567-e89b-12d3-a456-426614174000 123E4567E89B12D3A456426614174000 123e4567-e89b-12d3-a456"),
  uuid3: words("123e4567-e89b-32d3-0456-426614174000"),
  uuid4: words("123e4567-e89b-42d3-a456-426614174000 123e4567-e89b-42d3-0456-426614174000"),
  uuid5: words("123e4567-e89b-52d3-8456-426614174000"),
  bsonobjectid: words("0123456789abcdef01234567 0123456789ABCDEF0123456"),
  isbn: words("0-00-000000-0"),
  isbn10: words("123456789X 1234567890"),
  isbn13: words("978-0000000002 9780000000003"),
  creditcard: words("4111-1111-1111-1111 4111111111111112 378282246310005 5555555555554444"),
  ssn: [...words("000-00-0000 000000000"), "000 00 0000"],
  hexcolor: words("#00ff80 fff #ffff"),
  rgbcolor: [...words("rgb(0,255,128) rgb(0,256,0) rgb(00,1,2)"), "rgb( 1 , 2 , 3 )"],
};

// prettier-ignore
export const plainStrings: readonly string[] = words(`a b web my-name example.com example.com/name Ready True 1 80 10s 5m
  100m 1Gi 50% /path https://example.com`);

// prettier-ignore
export const oddStrings: readonly string[] = [
  "", " ", "a\n", "a\r", "a\u00a0b", " a b ", "😀", "a😀é😀b", "x".repeat(64), "x".repeat(254),
  ...words(`A UPPER a_b -a a- .. *.example.com a,b,,c 0 -1 +7 0x10 1.5 1e3 true 1000m 1.0 1.5Gi 2Ki 5Ei 12E 1e-12 -3k 1K
    1.2.3 v1.2 1.02.3 1.2.3-rc.1 1.2.3-rc.01 1.2.3+build.5 9223372036854775808`),
  ...Object.values(formatStrings).flat(),
];

/** The text with one character added, dropped, replaced or doubled. */
export function nudge(text: string, random: Random): string {
  const characters = [...text];
  const position = random.below(characters.length + 1);
  const novel = random.pick([..."0019afzAZ.-_:/@%+= #?[]\né"]);
  characters.splice(
    position,
    random.below(2),
    ...random.pick([[], [novel], [characters[position] ?? novel]]),
  );
  return characters.join("");
}
