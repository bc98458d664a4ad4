// The certified oidc-provider on loopback. It reads its accounts, and the fault to commit, from a file at each request.
import {createPrivateKey, createPublicKey, createSign, generateKeyPairSync} from 'node:crypto';
import {readFileSync} from 'node:fs';
import Provider from 'oidc-provider';

const [port, issuer, file, ...callbacks] = process.argv.slice(2);
const script = () => JSON.parse(readFileSync(file));
const newKey = kid => ({...generateKeyPairSync('rsa', {modulusLength: 2048}).privateKey.export({format: 'jwk'}), kid});
const [first, second] = [newKey('first'), newKey('second')];
const encoded = value => Buffer.from(JSON.stringify(value)).toString('base64url');

const provider = new Provider(issuer, {
  clients: [{
    client_id: 'teamrecall', client_secret: 'secret', redirect_uris: callbacks,
    grant_types: ['authorization_code', 'refresh_token'],
  }],
  claims: {openid: ['sub'], email: ['email', 'email_verified', 'hd', 'groups']},
  jwks: {keys: [first]},
  rotateRefreshToken: true,
  findAccount: (_, sub) => {
    const stated = script().accounts[sub];
    const usual = {sub, email: `${sub}@example.com`, email_verified: true};
    return stated === null ? undefined : {accountId: sub, claims: () => ({...usual, ...stated})};
  },
});
provider.proxy = true;

provider.use(async (context, next) => {
  const {claims, key, is_down, gives_no_refresh_token} = script().fault;
  if (is_down) return void (context.status = 503);
  await next();
  if (context.path === '/jwks' && key === 'rotated') {
    context.body = {keys: [{...createPublicKey({key: second, format: 'jwk'}).export({format: 'jwk'}), kid: 'second'}]};
  }
  if (context.path !== '/token') return;
  if (gives_no_refresh_token) delete context.body.refresh_token;
  if (context.body.id_token && (claims || key)) {
    const payload = {...JSON.parse(Buffer.from(context.body.id_token.split('.')[1], 'base64url')), ...claims};
    const header = {alg: key === 'none' ? 'none' : 'RS256', kid: key === 'rotated' ? 'second' : 'first'};
    const text = `${encoded(header)}.${encoded(payload)}`;
    const signature = createSign('sha256').update(text).sign(createPrivateKey({key: key ? second : first, format: 'jwk'}));
    context.body.id_token = `${text}.${key === 'none' ? '' : signature.toString('base64url')}`;
  }
});
provider.listen(Number(port), '127.0.0.1');
